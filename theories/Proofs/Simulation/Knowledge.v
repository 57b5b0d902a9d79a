(** * What it means for a context to be right about a thread
    Not trusted. This folder proves that a script which checks simulates every thread. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Ghost Symbolic GoalProof.
Import ListNotations.
Local Open Scope Z_scope.

(** ** Types *)

Definition has_type (ty : type) (n : Z) : Prop :=
  match range_of ty with Some (least, count) => least <= n < least + count | None => True end.

Lemma wrap_mod (ty : type) (n : Z) :
  wrap ty n = match range_of ty with Some (least, count) => (n - least) mod count + least | None => n end.
Proof.
  unfold wrap. destruct (range_of ty) as [[least count]|]; [|reflexivity].
  destruct (Z.leb_spec least n), (Z.ltb_spec n (least + count)); try reflexivity. rewrite Z.mod_small; cbn [andb]; lia.
Qed.

Lemma wrap_has_type (ty : type) (n : Z) : has_type ty (wrap ty n).
Proof.
  assert (shifted : forall least count, 0 < count -> least <= (n - least) mod count + least < least + count).
  { intros least count inhabited. pose proof (Z.mod_pos_bound (n - least) count inhabited). lia. }
  rewrite wrap_mod. unfold has_type. destruct ty; [exact I|now apply shifted..].
Qed.

Lemma wrap_typed (ty : type) (n : Z) : has_type ty n -> wrap ty n = n.
Proof.
  rewrite wrap_mod. unfold has_type. destruct (range_of ty) as [[least count]|]; [|easy]. intros fits.
  rewrite Z.mod_small; lia.
Qed.

Lemma holds_Fits (L : launch) (env : valuation) (ty : type) (a : term) :
  holds L env (Fits ty a) <-> has_type ty (eval L env a).
Proof. unfold Fits, has_type. destruct (range_of ty) as [[least count]|]; [apply holds_Within|easy]. Qed.

Lemma eval_Wrap (L : launch) (env : valuation) (ty : type) (a : term) : eval L env (Wrap ty a) = wrap ty (eval L env a).
Proof.
  rewrite wrap_mod. unfold Wrap. destruct (range_of ty) as [[[| |] count]|]; try reflexivity.
  now rewrite Z.sub_0_r, Z.add_0_r.
Qed.

Lemma includes_has_type (wide narrow : type) (n : Z) :
  includes wide narrow = true -> has_type narrow n -> has_type wide n.
Proof.
  unfold includes, has_type. destruct (range_of wide) as [[least count]|]; [|easy].
  destruct (range_of narrow) as [[low number]|]; [|easy]. rewrite andb_true_iff, !Z.leb_le. lia.
Qed.

(** ** Symbols *)

Definition agree (bound : positive) (env other : valuation) : Prop := forall s, (s < bound)%positive -> env s = other s.

(** Some values of the symbols below [bound] make [P] true, whatever the other symbols are. This
    stands in for a proof that facts and slots stay in scope. *)
Definition settled (bound : positive) (P : valuation -> Prop) : Prop :=
  exists env, forall other, agree bound env other -> P other.

Lemma settled_weaken {bound : positive} {P Q : valuation -> Prop} :
  settled bound P -> (forall env, P env -> Q env) -> settled bound Q.
Proof. intros [env always] implied. exists env. auto. Qed.

Lemma settled_fresh {bound fresh : positive} {P : valuation -> Prop} (n : Z) :
  settled bound P -> (bound <= fresh)%positive -> settled (Pos.succ fresh) (fun env => P env /\ env fresh = n).
Proof.
  intros [env always] unused. exists (assign env fresh n). intros other agreeing. split.
  - apply always. intros s old. rewrite <- agreeing by lia. unfold assign.
    destruct (Pos.eqb_spec s fresh); [lia|reflexivity].
  - rewrite <- agreeing by lia. unfold assign. now rewrite Pos.eqb_refl.
Qed.

(** ** Stores *)

Lemma slot_eqb_spec (s t : slot) : reflect (s = t) (slot_eqb s t).
Proof.
  apply iff_reflect. split.
  - intros <-. destruct s as [|[]| |[]| | |]; cbn [slot_eqb];
      now rewrite ?Pos.eqb_refl, ?Nat.eqb_refl, ?internal_note_dec_lb.
  - destruct s, t; try easy; cbn [slot_eqb].
    + now intros ->%Pos.eqb_eq.
    + now intros ->%internal_level_dec_bl.
    + now intros [->%internal_level_dec_bl ->%Nat.eqb_eq]%andb_prop.
    + now intros [->%Pos.eqb_eq ->%Nat.eqb_eq]%andb_prop.
    + now intros [->%Nat.eqb_eq ->%internal_note_dec_bl]%andb_prop.
    + now intros ->%Nat.eqb_eq.
Qed.

Lemma lookup_in {known : store} {s : slot} {t : term} : lookup known s = Some t -> In (s, t) known.
Proof.
  unfold lookup. destruct find as [[other u]|] eqn:found; [|discriminate]. intros [= ->].
  apply find_some in found as [listed same]. cbn [fst] in same. now destruct (slot_eqb_spec other s) as [<-|].
Qed.

(** A thread, and the values of the symbols that [cover] leaves open. *)
Class viewpoint : Type := {
  k : kernel; c : contract; o : proof_outline; claimed : property -> bool; L : launch;
  me : thread; peer_lane : Z; watched_in : Z; watched_at : Z; wrote : bool;
  is_allowed : allowed c L;
  peer_in_warp : 0 <= peer_lane < 32 }.

Section Knowledge.
Context {view : viewpoint}.

(** The term, if there is one, has the value [n]. *)
Definition denotes (env : valuation) (value : option term) (n : Z) : Prop :=
  forall t, value = Some t -> eval L env t = n.

Definition store_right (env : valuation) (actual : slot -> Z) (known : store) : Prop :=
  forall s t, In (s, t) known -> eval L env t = actual s.

Section Stores.
Context {env : valuation} {actual : slot -> Z} {known : store}.
Hypothesis is_right : store_right env actual known.

Lemma lookup_right (s : slot) : denotes env (lookup known s) (actual s).
Proof. intros t found. apply is_right, lookup_in, found. Qed.

Lemma store_right_same (after : slot -> Z) : (forall s, after s = actual s) -> store_right env after known.
Proof. intros same s t listed. rewrite same. now apply is_right. Qed.

Lemma forget_right (dropped : slot -> bool) (after : slot -> Z) :
  (forall s, dropped s = false -> after s = actual s) -> store_right env after (forget dropped known).
Proof. intros same s t [listed kept%negb_true_iff]%filter_In. rewrite (same s kept). now apply is_right. Qed.

Lemma update_right (s : slot) (value : option term) (after : slot -> Z) :
  (forall other, s <> other -> after other = actual other) -> denotes env value (after s) ->
  store_right env after (update s value known).
Proof.
  intros same new. assert (others : store_right env after (forget (slot_eqb s) known)).
  { apply forget_right. intros other. destruct (slot_eqb_spec s other); [discriminate|auto]. }
  destruct value as [t|]; [|exact others]. intros other u [[= <- <-]|listed]; auto.
Qed.
End Stores.

(** ** Contexts *)

Definition slot_value (held : PositiveMap.t Z) (ghost : slot -> Z) (s : slot) : Z :=
  match s with Local x => read me held x | _ => ghost s end.

Definition well_typed (held : PositiveMap.t Z) : Prop := forall x, has_type (type_of k x) (read me held x).

Record placed (env : valuation) : Prop := {
  placed_position : forall held x, (x < 7)%positive -> env x = read me held x;
  placed_peer : env peer = peer_lane;
  placed_allocation : env watched_allocation = watched_in;
  placed_offset : env watched_offset = watched_at;
  placed_written : env written = Z.b2z wrote }.

(** Under [env], [x] is right about a thread with this code to run, these locals and these ghosts. *)
Record fits (env : valuation) (x : context) (rest : block) (held : PositiveMap.t Z) (ghost : slot -> Z) : Prop := {
  fits_placed : placed env;
  fits_todo : todo x = rest;
  fits_entered : forall index, entered x = Some index -> rest = block_at k index;
  fits_facts : forall n, holds L env (fact_of x n);
  fits_typed : well_typed held;
  fits_slots : store_right env (slot_value held ghost) (slots x) }.
Global Arguments fits_placed {env x rest held ghost}.
Global Arguments fits_todo {env x rest held ghost}.
Global Arguments fits_entered {env x rest held ghost}.
Global Arguments fits_facts {env x rest held ghost}.
Global Arguments fits_typed {env x rest held ghost}.
Global Arguments fits_slots {env x rest held ghost}.

(** [frame] is whatever else is known of the symbols so far, which every move keeps. *)
Definition knows (frame : valuation -> Prop) (x : context) (rest : block) (held : PositiveMap.t Z) (ghost : slot -> Z) :
    Prop :=
  settled (next_symbol x) (fun env => frame env /\ fits env x rest held ghost).

Section Fits.
Context {env : valuation} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}.
Hypothesis fitting : fits env x rest held ghost.

Lemma fits_assume (fact : term) : holds L env fact -> fits env (assume fact x) rest held ghost.
Proof.
  intros true_fact. split; try apply fitting. intros n. unfold fact_of. cbn [assume facts].
  rewrite PositiveMapAdditionalFacts.gsspec. destruct PositiveMap.E.eq_dec; [exact true_fact|apply fitting].
Qed.

Lemma fits_with_slots (known : store) (after : PositiveMap.t Z) (later : slot -> Z) :
  well_typed after -> store_right env (slot_value after later) known -> fits env (with_slots known x) rest after later.
Proof. intros typed is_right. split; try assumption; apply fitting. Qed.

Lemma fits_with_todo (next : block) (index : option nat) :
  (forall n, index = Some n -> next = block_at k n) -> fits env (with_todo next index x) next held ghost.
Proof. intros at_start. split; try easy; apply fitting. Qed.

Lemma fits_with_next_symbol (bound : positive) : fits env (with_next_symbol bound x) rest held ghost.
Proof. split; apply fitting. Qed.

Lemma fits_same_ghosts (later : slot -> Z) : (forall s, later s = ghost s) -> fits env x rest held later.
Proof.
  intros same. split; try apply fitting. apply (store_right_same (fits_slots fitting)). intros s. unfold slot_value.
  now rewrite same.
Qed.

Lemma goal_in_holds (t : term) : valid L (goal_in x t) -> holds L env t.
Proof. intros proved. apply holds_simplify, proved. intros []; try easy. apply fitting. Qed.

Lemma justified_holds {t : term} {why : evidence} : justified c (goal_in x t) why = true -> holds L env t.
Proof. intros proved. apply goal_in_holds, (justified_sound is_allowed _ _ proved). Qed.

Lemma local_term_right (y : positive) : denotes env (local_term (slots x) y) (read me held y).
Proof.
  unfold local_term.
  destruct (Pos.ltb_spec y 7) as [position|_]; [|apply (lookup_right (fits_slots fitting) (Local y))].
  intros t [= <-]. now apply fitting.
Qed.

Lemma operand_right (t : term) : denotes env (operand c x t) (value_in L me held t).
Proof.
  unfold operand, symbolic. destruct all_vars eqn:known; [|discriminate]. intros u [= <-].
  rewrite eval_substitute by apply (eval_pinned is_allowed). apply (eval_agree _ _ _ _ _ known). intros y.
  destruct (local_term (slots x) y) eqn:found; [|discriminate]. intros _. now apply local_term_right.
Qed.

Lemma operands_right (all terms : list term) :
  operands c x all = Some terms -> map (eval L env) terms = map (value_in L me held) all.
Proof.
  revert terms. induction all as [|first others IH]; cbn [operands]; intros terms; [now intros [= <-]|].
  destruct (operand c x first) eqn:known; [|discriminate]. destruct (operands c x others); [|discriminate].
  intros [= <-]. cbn [map]. now rewrite (operand_right _ _ known), IH.
Qed.

Lemma constant_right {focus : option (Z * evidence)} {t : term} {n : Z} :
  constant c focus x t = Some n -> value_in L me held t = n.
Proof.
  unfold constant. destruct (operand c x t) as [value|] eqn:known; [|discriminate].
  rewrite <- (operand_right _ _ known).
  destruct focus as [[claim why]|].
  - destruct (justified c (goal_in x (Equal value (Const claim))) why) eqn:proved; [|now destruct value].
    apply justified_holds, holds_Equal in proved. rewrite proved. destruct value; now intros [= <-].
  - destruct value; try discriminate. now intros [= <-].
Qed.
End Fits.

Lemma fits_assume_all {env : valuation} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}
    (all : list term) :
  fits env x rest held ghost -> Forall (holds L env) all -> fits env (assume_all all x) rest held ghost.
Proof.
  intros fitting true_facts. revert x fitting.
  induction true_facts as [|fact others true_fact _ IH]; intros x fitting; [exact fitting|].
  now apply IH, fits_assume.
Qed.

Section Knows.
Context {frame : valuation -> Prop} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}.
Hypothesis knowing : knows frame x rest held ghost.

Lemma knows_witness : exists env, frame env /\ fits env x rest held ghost.
Proof. destruct knowing as [env always]. exists env. now apply always. Qed.

Lemma knows_reframe (wider : valuation -> Prop) (y : context) (next : block) (after : PositiveMap.t Z)
    (later : slot -> Z) :
  next_symbol y = next_symbol x ->
  (forall env, frame env -> fits env x rest held ghost -> wider env /\ fits env y next after later) ->
  knows wider y next after later.
Proof. unfold knows. intros -> implied. apply (settled_weaken knowing). intros env [framed fitting]. auto. Qed.

Lemma knows_next (y : context) (next : block) (after : PositiveMap.t Z) (later : slot -> Z) :
  next_symbol y = next_symbol x ->
  (forall env, frame env -> fits env x rest held ghost -> fits env y next after later) ->
  knows frame y next after later.
Proof. intros same_symbols implied. apply knows_reframe; auto. Qed.

(** What is true of the thread now stays true of the symbols when the thread moves on. *)
Lemma knows_remember : knows (fun env => frame env /\ fits env x rest held ghost) x rest held ghost.
Proof. now apply knows_reframe. Qed.

Lemma knows_value (t : term) :
  in_scope x t = true -> exists n, knows (fun env => frame env /\ eval L env t = n) x rest held ghost.
Proof.
  intros scoped. destruct knowing as [env always]. exists (eval L env t), env. intros other agreeing.
  destruct (always other agreeing) as [framed fitting]. split; [split; [exact framed|]|exact fitting].
  symmetry. apply (eval_agree _ _ _ _ _ scoped). intros s old%Pos.ltb_lt. auto.
Qed.

Lemma knows_declare {fresh : positive} {y : context} (n : Z) :
  declare fresh x = Some y -> knows (fun env => frame env /\ env fresh = n) y rest held ghost.
Proof.
  unfold declare. destruct (Pos.leb_spec (next_symbol x) fresh) as [unused|]; [|discriminate]. intros [= <-].
  apply (settled_weaken (settled_fresh n knowing unused)). intros env [[framed fitting] named].
  auto using fits_with_next_symbol.
Qed.
End Knows.
End Knowledge.
