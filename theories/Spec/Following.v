(** * A ghost program follows a thread
    Not trusted. While its loads read what the ghost program assumes, a thread does what the ghost program asserts. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Knowledge Sums.
From Cuq Require Export Meanings Alone.
Import ListNotations.
Local Open Scope Z_scope.

Lemma read_after_write (k : kernel) (t : thread) (held : PositiveMap.t Z) (x y : positive) (n : Z) :
  read t (write k x n held) y = if ((7 <=? y) && (y =? x))%positive then wrap (type_of k x) n else read t held y.
Proof.
  assert (local : match PositiveMap.find y (write k x n held) with Some v => v | None => 0 end =
                  if (y =? x)%positive then wrap (type_of k x) n else match PositiveMap.find y held with Some v => v
                    | None => 0 end).
  { unfold write.
    destruct (Pos.eqb_spec y x) as [->|other]; [now rewrite PositiveMap.gss|now rewrite PositiveMap.gso]. }
  destruct y as [[[]|[]|]|[[]|[]|]|]; try reflexivity; try exact local;
    destruct (Pos.leb_spec 7%positive ltac:(match goal with |- context [(7 <=? ?y)%positive] => exact y end));
      exact local || lia.
Qed.

Section Following.
Variables (k : kernel) (c c' : contract) (s : setting) (d : duty).
Variables (f : frontier) (L M : launch) (me : thread).
Local Notation k' := (ghost_program k s d).
Hypothesis is_tame : tame k f = true.
Hypothesis extends_L : alike (Some 0) f L M.
Hypothesis exists_me : launched M me.
Hypothesis allowed_M : allowed c' M.
Hypothesis ghost_program_passes : panic_free k' c'.

Record mirrors (held : PositiveMap.t Z) (g : notes) (env : valuation) : Prop := {
  mirrors_locals : forall x, is_own k x = true -> env x = read me held x;
  mirrors_notes : forall wanted, env (ghost_local k wanted) = g wanted }.
Arguments mirrors_locals {held g env}.
Arguments mirrors_notes {held g env}.

(** The ghost program gets to this code with these values. *)
Definition gets_to (todo : list instruction) (last : terminator) (held : PositiveMap.t Z) (g : notes) : Prop :=
  exists own, mirrors held g (read me own) /\ arrives_at k' c' M me (State (Block todo last) own Running).

Lemma ghosts_are_last : Zpos (first_ghost k) = 7 + Z.of_nat (length (locals k)).
Proof. unfold first_ghost. rewrite Z2Pos.id; lia. Qed.

Lemma mirrors_position {held : PositiveMap.t Z} {g : notes} {env : valuation} :
  mirrors held g env -> forall x, (x < 7)%positive -> env x = position_of me x.
Proof.
  intros same x low. pose proof ghosts_are_last. rewrite (mirrors_locals same) by (apply Pos.ltb_lt; lia).
  now assert (x = 1 \/ x = 2 \/ x = 3 \/ x = 4 \/ x = 5 \/ x = 6)%positive as [->|[->|[->|[->|[->| ->]]]]] by lia.
Qed.

Lemma eval_tame {held : PositiveMap.t Z} {g : notes} {env : valuation} {t : term} :
  mirrors held g env -> tame_term k f t = true -> eval M env t = value_in L me held t.
Proof.
  intros same [own inside]%andb_prop. rewrite (eval_alike extends_L inside). apply (eval_agree _ _ _ _ _ own), same.
Qed.

Lemma mirrors_write {held own : PositiveMap.t Z} {g : notes} {x : positive} {m n : Z} :
  mirrors held g (read me own) -> is_own k x = true -> wrap (type_of k x) m = wrap (type_of k x) n ->
  mirrors (write k x n held) g (read me (write k x m own)).
Proof.
  intros same below%Pos.ltb_lt equal. split; intros y; rewrite !read_after_write.
  - intros inside. now rewrite (mirrors_locals same _ inside), equal.
  - destruct (Pos.eqb_spec (ghost_local k y) x) as [<-|_]; [unfold ghost_local in below; lia|]. rewrite andb_false_r.
    apply same.
Qed.

Section Code.
Context {todo : list instruction} {last : terminator} {held : PositiveMap.t Z} {g : notes}.

Lemma gets_past {i : instruction} (reply : Z) (after : PositiveMap.t Z) (later : notes) :
  gets_to (i :: todo) last held g ->
  (forall own, mirrors held g (read me own) -> exists next,
     step k' c' M me (State (Block (i :: todo) last) own Running) reply =
       Some (Silent, State (Block todo last) next Running) /\
     mirrors after later (read me next)) ->
  gets_to todo last after later.
Proof.
  intros (own & same & there) onward. destruct (onward own same) as (next & steps & still). exists next.
  split; [exact still|].
  exact (arrives_at_next _ _ _ _ exists_me reply there steps).
Qed.

Lemma past_require {p : property} {t : term} :
  gets_to (Require p t :: todo) last held g -> (forall env, mirrors held g env -> holds M env t) ->
  gets_to todo last held g.
Proof.
  intros there true_t. apply (gets_past 0 _ _ there). intros own same. exists own. split; [|exact same].
  cbn. unfold run_instruction. cbn. unfold value_in. now rewrite (proj1 (holds_truthy _ _ _) (true_t _ same)).
Qed.

Lemma past_assert {t : term} :
  gets_to (assert t :: todo) last held g -> gets_to todo last held g /\ exists env, mirrors held g env /\ holds M env t.
Proof.
  intros (own & same & there).
  pose proof (fun next => never_panics _ _ _ _ exists_me (next := next) 0 ghost_program_passes allowed_M there) as calm.
  pose proof (fun next => arrives_at_next _ _ _ _ exists_me (next := next) 0 there) as onward.
  cbn in calm, onward. unfold run_instruction in calm, onward. cbn in calm, onward.
  destruct (truthy (value_in M me own (simplify t))) eqn:passes; [|now edestruct calm].
  split; [exists own; auto|]. exists (read me own). split; [exact same|]. now apply holds_simplify, holds_truthy.
Qed.

Lemma past_choose {x : positive} (reply : Z) :
  gets_to (Choose x :: todo) last held g -> is_own k x = true -> gets_to todo last (write k x reply held) g.
Proof.
  intros there own_x. apply (gets_past reply _ _ there). intros own same. eexists.
  split; [reflexivity|now apply mirrors_write].
Qed.

Lemma past_assign {x : positive} {t : term} (n : Z) :
  gets_to (Assign x t :: todo) last held g -> is_own k x = true ->
  (forall env, mirrors held g env -> wrap (type_of k x) (eval M env t) = wrap (type_of k x) n) ->
  gets_to todo last (write k x n held) g.
Proof.
  intros there own_x value. apply (gets_past 0 _ _ there). intros own same. eexists. split; [reflexivity|].
  apply mirrors_write; [easy..|now apply value].
Qed.

Definition noting (wanted : ghost) (n : Z) (g : notes) : notes :=
  fun other => match wanted, other with
               | Round, Round | Dirty, Dirty
               | When, When | Current, Current | Offset, Offset | Synced, Synced
               | Account Given, Account Given | Account Peak, Account Peak | Account Latest, Account Latest => n
               | _, _ => g other
               end.

Lemma past_set {wanted : ghost} {t : term} (n : Z) :
  gets_to (set k wanted t :: todo) last held g -> (forall env, mirrors held g env -> eval M env t = n) ->
  gets_to todo last held (noting wanted n g).
Proof.
  intros there value. apply (gets_past 0 _ _ there). intros own same. eexists. split; [reflexivity|].
  pose proof ghosts_are_last as bound.
  unfold value_in. cbn [values]. rewrite eval_simplify, (value _ same). split; intros y; rewrite read_after_write.
  - intros inside.
    destruct (Pos.eqb_spec y (ghost_local k wanted)) as [->|_];
      [apply Pos.ltb_lt in inside; unfold ghost_local in inside; lia|].
    rewrite andb_false_r. now apply same.
  - replace (type_of k' (ghost_local k wanted)) with Integer.
    2: { unfold type_of. destruct (_ <? 7)%positive;
         [easy|]. symmetry. apply nth_overflow. unfold ghost_local. cbn [locals ghost_program]. lia. }
    rewrite (proj2 (Pos.leb_le _ _)), (mirrors_notes same) by (unfold ghost_local; lia). cbn [andb].
    destruct (Pos.eqb_spec (ghost_local k y) (ghost_local k wanted)) as [equal%Pos.add_reg_l|other];
      now destruct y as [| | | | | |[]], wanted as [| | | | | |[]].
Qed.
End Code.

Lemma past_suppositions {todo : list instruction} {last : terminator} {held : PositiveMap.t Z} {g : notes}
    (all : list term) :
  gets_to (map suppose all ++ todo) last held g -> (forall env, mirrors held g env -> Forall (holds M env) all) ->
  gets_to todo last held g.
Proof.
  induction all as [|t rest IH]; [easy|]. intros there true_all.
  apply IH; [|intros env same%true_all; now inversion same].
  apply (past_require there). intros env same%true_all. apply holds_simplify. now inversion same.
Qed.

Lemma past_claims {todo : list instruction} {last : terminator} {held : PositiveMap.t Z} {g : notes} (all : list term) :
  gets_to (map assert all ++ todo) last held g -> gets_to todo last held g.
Proof. induction all as [|t rest IH]; [easy|]. now intros [there%IH _]%past_assert. Qed.

Definition marked (may : bool) (g : notes) : notes := if may then noting Synced 1 g else g.

Lemma past_mark {i : instruction} {todo : list instruction} {last : terminator} {held : PositiveMap.t Z} {g : notes} :
  gets_to (mark k i ++ todo) last held g -> gets_to todo last held (marked (may_acquire k i) g).
Proof. unfold mark. destruct may_acquire; [|easy]. intros there. now apply (past_set 1 there). Qed.

Lemma follows_marked (l : label) (may : bool) (g after : notes) :
  follows_stores d M l g after -> after Synced = g Synced -> (acquires k l = true -> may = true) ->
  (forall which, after (Account which) = booked d M (change_by d M l) which (g (Account which))) ->
    follows k d M l g (marked may after).
Proof.
  intros (raw & bytes & changed) same declared accounts.
  destruct may; (split; [exists raw; split; [exact bytes|]|split; [|exact accounts]]); try easy.
  - intros wanted about. rewrite <- (changed _ about). now destruct wanted.
  - cbn [marked]. rewrite same. now destruct acquires; [discriminate declared|].
Qed.

Definition is_idle (l : label) : Prop :=
  match l with Accesses (Access _ _ _ Plain _ (Some _)) | Leaves (Meeting _ _ WholeBlock) _ _ => False | _ => True end.

Lemma follows_quietly (l : label) (g after : notes) :
  is_idle l -> (forall wanted, is_about_stores wanted -> after wanted = g wanted) -> follows_stores d M l g after.
Proof.
  intros idle same. exists 0.
  destruct l as [|[? ? ? [] ? []]| | |[? ? []]| |]; try easy; (split; [easy|]); intros [] other; now apply same.
Qed.

Lemma follows_idle (l : label) (may : bool) (g after : notes) :
  is_idle l -> change_by d M l = None -> (acquires k l = true -> may = true) ->
  (forall wanted, wanted <> Offset -> after wanted = g wanted) ->
  follows k d M l g (marked may after).
Proof.
  intros idle unchanged declared same.
  apply follows_marked; [|now apply same|exact declared|intros which; rewrite unchanged; now apply same].
  apply (follows_quietly _ _ _ idle). intros wanted about. apply same. now intros ->.
Qed.

Lemma past_checks {todo : list instruction} {last : terminator} {held : PositiveMap.t Z} {g : notes} {ty : type}
    {allocation position permitted : term}
      (value := value_in L me held) :
  gets_to (before_write s d ty allocation position permitted ++ todo) last held g -> tame_term k f allocation = true ->
  tame_term k f position = true ->
  gets_to todo last held g /\
  (forall m got put, may_write s d M (Access (value allocation) (value position) (size_of ty) m got put)) /\
  (is_exact d M (value allocation) (value position) (size_of ty) = true ->
    exists env, mirrors held g env /\ holds M env permitted).
Proof.
  intros [[[there (third & still & allowed)]%past_assert (env & same & exact)]%past_assert
          (other & also & writable)]%past_assert tame_a tame_p.
  split; [exact there|]. split; [intros m got put; split|].
  - rewrite holds_All, Forall_map, Forall_forall in writable. intros listed%writable%holds_Not.
    apply listed, holds_Equal, (eval_tame also tame_a).
  - rewrite holds_Implies, (holds_truthy _ _ (is_watched _ _ _ _)), eval_is_watched, !(eval_tame same) in exact
      by assumption.
    intros overlap. apply exact. unfold overlaps_watched. cbn [All]. rewrite !holds_And, holds_Equal, !holds_Less.
    cbn [Add eval compute]. now rewrite eval_watched, (eval_tame same tame_a), (eval_tame same tame_p).
  - rewrite holds_Implies, (holds_truthy _ _ (is_watched _ _ _ _)), eval_is_watched, !(eval_tame still) in allowed
      by assumption. eauto.
Qed.

Lemma read_written {held : PositiveMap.t Z} (x : positive) (n : Z) :
  0 < size_of (type_of k x) -> read me (write k x n held) x = wrap (type_of k x) n.
Proof.
  intros sized. rewrite read_after_write, Pos.eqb_refl.
  now replace (7 <=? x)%positive with true by (unfold type_of in sized; rewrite Pos.leb_antisym;
                                                now destruct (x <? 7)%positive).
Qed.

Section Instructions.
Context {todo : list instruction} {last : terminator} {held : PositiveMap.t Z} {g : notes}.
Local Notation value := (value_in L me held).

Lemma past_store (ty : type) (allocation position v : term) :
  gets_to (on_store k d ty allocation position v ++ todo) last held g ->
  tame_term k f allocation = true -> tame_term k f position = true -> tame_term k f v = true ->
  let l := Accesses
    (Access (value allocation) (value position) (size_of ty) Plain None (Some (bytes_of ty (wrap ty (value v))))) in
  exists after, follows k d M l g after /\ gets_to todo last held after.
Proof.
  intros there tame_a tame_p tame_v l.
  set (after := after_store d M (Access (value allocation) (value position) (size_of ty) Plain None None)
        (wrap ty (value v)) g).
  cbn [on_store app] in there. apply (past_set (after When)) in there. 1: apply (past_set (after Current)) in there.
  1: apply (past_set (after Dirty)) in there.
  2-4: intros env same; cbn [If Or Equal eval compute zero];
    rewrite ?truthy_b2z, ?eval_is_watched, ?eval_Wrap, ?(eval_next_round _ _ (mirrors_notes same)),
      ?(eval_the _ _ (mirrors_notes same)),
      ?(eval_tame same tame_a), ?(eval_tame same tame_p), ?(eval_tame same tame_v); reflexivity.
  eexists. split; [|exact there]. split; [|easy]. exists (wrap ty (value v)). split; [|now intros []].
  intros other sized equal. symmetry. now apply wrap_bytes.
Qed.

Lemma past_update (x : positive) (a : address) (condition v : term) (success failure : ordering) (range : scope)
    (reply : Z)
      (i := Update x a success failure range condition v) (l := fst (effect k L me i held reply)) :
  gets_to (on_update k s d x (at_allocation a) (at_offset a) condition v ++ mark k i ++ todo) last held g ->
  tame_instruction k f i = true ->
  obliged s d M me g l /\ exists after, follows k d M l g after /\ gets_to todo last (write k x reply held) after.
Proof.
  unfold on_update. cbn [i tame_instruction]. unfold tame_access. rewrite <- app_assoc, !andb_true_iff, Z.ltb_lt.
  intros there [[[own_x tame_c] tame_v] [[[[named sized] tame_a] tame_p] _]].
  destruct (past_checks there tame_a tame_p) as (onward & writable & typed). clear there.
  apply (past_set (value (at_offset a))) in onward; [|intros env same; now apply (eval_tame same)].
  apply (past_choose reply) in onward; [|exact own_x]. apply past_assert in onward as [onward (env & same & moves)].
  set (ty := type_of k x) in *. set (later := write k x reply held) in *. set (hit := And _ condition) in *.
  set (change := change_by d M l).
  assert (terms : forall h e, mirrors later h e -> h Offset = value (at_offset a) ->
            match change with
            | Some (got, put) => truthy (eval M e hit) = true /\ ty = watched_type d /\ e x = got /\
              wrap ty (eval M e v) = put
            | None => truthy (eval M e hit) = false
            end).
  { intros h e mirror its_offset. subst change l hit. cbn [i effect fst And eval compute]. fold ty later.
    rewrite truthy_b2z, eval_is_watched, (eval_the _ _ (mirrors_notes mirror)), its_offset, (eval_tame mirror tame_c),
      (eval_tame mirror tame_v).
    replace (eval M e (at_allocation a)) with (value (at_allocation a)) by now destruct (at_allocation a).
    destruct truthy; cbn [change_by option_map]; [|apply andb_false_r]. destruct is_exact; [|reflexivity].
    destruct (typed eq_refl) as (other & also & permitted).
    apply (holds_in_time _ _ _ (mirrors_notes also)) in permitted as [<-%holds_truth%internal_type_dec_bl _].
    rewrite !wrap_bytes, (mirrors_locals mirror _ own_x) by easy. unfold later at 1. now rewrite read_written. }
  assert (shape : exists o put,
           l = Accesses (Access (value (at_allocation a)) (value (at_offset a)) (size_of ty) (Atomic o range)
                          (Some (bytes_of ty reply)) put) /\
                                (o = success \/ o = failure)) by (cbn [l i effect fst]; destruct truthy; do 2 eexists;
                                    (split; [reflexivity|auto])).
  clearbody l hit. destruct shape as (o & put & -> & its_order). split.
  - intros puts. split; [apply writable|]. cbn [target offset size stored] in *. intros exact. split.
    2: { destruct (typed exact) as (other & also & permitted).
         exact (proj2 (holds_in_time _ _ _ (mirrors_notes also) _ _ permitted)). }
    specialize (terms _ _ same eq_refl). fold change.
    destruct change as [[got new]|] eqn:changes;
      [|destruct put; [|easy]; unfold change in changes; cbn [change_by] in changes; now rewrite exact in changes].
    destruct terms as (hits & _ & <- & <-). rewrite holds_Implies, !holds_truthy, eval_Towards, eval_Wrap in moves.
    auto.
  - clear env same moves. set (new which := booked d M change which (g (Account which))).
    apply (past_set (new Given)) in onward. 1: apply (past_set (new Peak)) in onward.
    1: apply (past_set (new Latest)) in onward.
    2-4: intros env same; specialize (terms _ _ same eq_refl); subst new; cbn [If Not Equal eval compute one truthy];
      rewrite ?eval_Towards, ?truthy_b2z, ?eval_Wrap; cbn [Add Sub eval compute];
        rewrite ?eval_Wrap, ?eval_initial, !(eval_the _ _ (mirrors_notes same));
      (destruct change as [[got stores]|]; [destruct terms as (-> & same_type & <- & <-)|now rewrite terms]);
        try reflexivity.
    + eexists. split; [|exact (past_mark onward)].
      apply follows_marked; [apply follows_quietly; [easy|now intros []]|reflexivity| |now intros []].
      cbn. rewrite orb_true_iff. destruct its_order as [-> | ->]; auto.
    + cbn [booked noting]. rewrite <- same_type.
      replace (_ + (wrap ty _ - _)) with (wrap ty (eval M env v) + (g (Account Given) - env x)) by lia.
      rewrite wrap_add_left. f_equal. lia.
Qed.

Lemma past_load (x : positive) (a : address) (m : mode) (reply : Z) :
  gets_to (on_load k s d x (at_allocation a) (at_offset a) ++ todo) last held g -> is_own k x = true ->
  tame_access k f (type_of k x) a m = true ->
  expected k s d M me f g (Accesses (Access (value (at_allocation a)) (value (at_offset a)) (size_of (type_of k x)) m
                                           (Some (bytes_of (type_of k x) reply)) None)) ->
  gets_to todo last (write k x reply held) (noting Offset (value (at_offset a)) g).
Proof.
  unfold tame_access. rewrite !andb_true_iff, Z.ltb_lt. intros there own_x [[[[_ sized] _] tame_p] named] knows.
  apply (past_set (value (at_offset a))) in there; [|intros env same; now apply (eval_tame same)].
  destruct (at_allocation a) as [n| | |]; try now apply past_choose. rewrite andb_true_iff, !Z.ltb_lt in named.
  specialize (knows _ _ eq_refl eq_refl eq_refl named). cbn [target offset] in knows.
  rewrite wrap_bytes in knows by easy.
  change (value (Const n)) with n in knows.
  destruct (is_read_only s n) eqn:frozen.
  - apply (past_assign _ there own_x). intros env same.
    apply existsb_exists in frozen as (other & listed & <-%Z.eqb_eq).
    rewrite (proj1 knows listed). cbn [Initial eval]. rewrite (eval_the _ _ (mirrors_notes same)).
    apply wrap_typed, wrap_has_type.
  - apply (past_choose reply) in there; [|exact own_x].
    apply (past_suppositions (todo := todo) (load_facts k s d n (type_of k x) (Var x)) there). intros env same.
    apply (load_facts_hold _ _ _ _ me (mirrors_position same) (mirrors_notes same)). cbn [eval].
    rewrite (mirrors_locals same _ own_x), read_written by exact sized. destruct knows as (kept & knows & reading).
    split; [exact kept|].
    split; [|exact reading]. intros [alone aloof]%knows.
    split; [exact alone|]. intros facts%aloof. split; apply facts.
Qed.

Lemma past_barrier (name : positive) (kind : collective) (vote : Z) :
  gets_to (on_barrier k d ++ todo) last held g -> obliged s d M me g (Arrives (Meeting name kind WholeBlock) vote) /\
  gets_to todo last held g.
Proof.
  unfold on_barrier, obliged. pose proof (fun env => @eval_own k d M env g) as own_is. revert own_is.
  case d; [intros p index own_is|easy..].
  intros [[there (env & same & claimed)]%past_assert (other & also & timely)]%past_assert. split; [|exact there].
  assert (here : forall e v t, mirrors held g e ->
                 eval M e (invariant_at (next_round k) (closed index) v t) =
                   eval M (invariant_values me (g Round + 1) (fixed M index) (eval M e v)) t).
  { intros e v t mirror.
    now rewrite (eval_invariant _ _ (mirrors_position mirror)), (eval_next_round _ _ (mirrors_notes mirror)),
      eval_closed. }
  assert (charged : forall e, mirrors held g e ->
           in_charge M me 3 (map (eval M (invariant_values me (g Round + 1) (fixed M index) 0)) (writer p)) ->
                    holds M e (responsible 3 (map (invariant_at (next_round k) (closed index) zero) (writer p)))).
  { intros e mirror mine. apply (holds_responsible _ _ (mirrors_position mirror)).
    now rewrite map_map, (map_ext _ _ (fun t => here e zero t mirror)). }
  rewrite holds_Implies, holds_Less, (here _ _ _ also), (eval_the _ _ (mirrors_notes also)) in timely.
  rewrite holds_Implies, holds_Or, holds_And, !holds_Less, (here _ _ _ same), (eval_the _ _ (mirrors_notes same))
    in claimed.
  unfold holds at 2 in claimed. rewrite (here _ _ _ same), (own_is _ (mirrors_notes same)) in claimed.
  split; [auto|]. intros [mine|wrote]; auto.
Qed.

Lemma past_return : gets_to (on_return k d) last held g -> obliged s d M me g Returns.
Proof.
  unfold on_return, obliged. pose proof (fun env => @eval_own k d M env g) as own_is.
  pose proof (fun env => @eval_watched d M env) as start_is.
  revert own_is start_is. case d; [easy|intros allocation ty position owner claim own_is start_is|].
  2: { intros _ _ _ _ claim _ _ [_ (env & same & claimed)]%past_assert. unfold holds in *.
       now rewrite (eval_with_accounts _ _ _ (mirrors_position same) (mirrors_notes same)) in claimed. }
  intros [_ (env & same & claimed)]%past_assert concerned equal.
  rewrite !holds_Implies, holds_Or, holds_Less, holds_Equal, (own_is _ (mirrors_notes same)),
    (eval_the _ _ (mirrors_notes same)) in claimed.
  rewrite <- (@eval_closed M env). apply claimed; [|cbn [Final Initial eval]; now rewrite start_is].
  destruct concerned as [mine|wrote]; [left|now right]. apply (holds_responsible _ _ (mirrors_position same)).
  now rewrite map_map, (map_ext _ _ (@eval_closed M env)).
Qed.
End Instructions.

Definition observed_last (last : terminator) : terminator := match last with Abort _ => Abort Memory | _ => last end.

(** A waiting thread has passed its barrier's assertions. *)
Definition followed (now : state) (g : notes) : Prop :=
  let rest := observed_code k s d (ending (code now)) in
  let at_code todo := gets_to todo (observed_last (ending (code now))) (values now) g in
  match status_of now, instructions (code now) with
  | Running, todo => at_code (rest todo)
  | Waiting, Meet x _ _ mask _ _ :: todo => at_code (on_leaving k x mask ++ rest todo)
  | Waiting, _ => False
  | Stopped, _ => True
  end.

Lemma enters (index : nat) (held own : PositiveMap.t Z) (g : notes) :
  mirrors held g (read me own) -> arrives_at k' c' M me (State (block_at k' index) own Running) ->
  followed (State (block_at k index) held Running) g.
Proof.
  replace (block_at k' index) with (observed_block k s d (block_at k index))
    by (symmetry; exact (map_nth (observed_block k s d) (blocks k) (Block [] (Abort Memory)) index)).
  intros same there. exists own. split; [exact same|]. unfold observed_block in there. cbn [code].
  now destruct (ending (block_at k index)).
Qed.

Lemma followed_start : followed (start k) (fun _ => 0).
Proof.
  apply (enters 0 _ (PositiveMap.empty Z)); [split; [easy|]|apply arrives_at_start]. intros wanted.
  pose proof ghosts_are_last.
  assert (local : (7 <= ghost_local k wanted)%positive) by (unfold ghost_local; lia).
  destruct (ghost_local k wanted) as [[[]|[]|]|[[]|[]|]|]; try reflexivity; now contradiction local.
Qed.

Definition keeps_up (g : notes) (l : label) (next : state) : Prop :=
  obliged s d M me g l /\ (expected k s d M me f g l -> exists after, follows k d M l g after /\ followed next after).

Lemma keeps_up_idly (g : notes) (l : label) (may : bool) (next : state) :
  obliged s d M me g l -> is_idle l -> change_by d M l = None -> (acquires k l = true -> may = true) ->
  followed next (marked may g) -> keeps_up g l next.
Proof.
  intros done idle unchanged declared there. split; [exact done|]. exists (marked may g).
  split; [now apply follows_idle|exact there].
Qed.

Lemma keeps_up_silently (g : notes) (next : state) : followed next g -> keeps_up g Silent next.
Proof. now apply (keeps_up_idly g Silent false). Qed.

Lemma in_array {first : positive} {count : Z} {index : term} {held : PositiveMap.t Z} :
  tame_array k first count = true -> truthy (value_in L me held (Within zero index (Const count))) = true ->
  is_own k (element first (value_in L me held index)) = true.
Proof.
  intros inside%Z.leb_le within%holds_truthy%holds_Within. apply Pos.ltb_lt. unfold element, value_in.
  cbn [eval zero] in within. lia.
Qed.

(** Those of some remarks that are about the kernel's own locals hold in a state. *)
Definition agrees (remark : block -> list term) (now : state) : Prop :=
  status_of now = Running ->
  forall t, In t (remarks_at remark (code now)) -> all_vars (is_own k) t = true -> holds M (read me (values now)) t.

Lemma followed_claims (now : state) (g : notes) : followed now g -> agrees (claims (remarked s)) now.
Proof.
  destruct now as [[todo last] held status]. unfold followed, agrees. cbn [code status_of values instructions ending].
  intros there -> t.
  assert (exists rest, gets_to (map assert (remarks_at (claims (remarked s)) (Block todo last)) ++
    rest) (observed_last last) held g)
    as [rest asserted] by (destruct todo; eexists; exact there).
  clear there. induction (remarks_at _ _) as [|first others IH]; [easy|].
  apply past_assert in asserted as [onward (env & same & claimed)]. intros [->|later] own; [|auto].
  unfold holds. now rewrite <- (eval_agree M env _ _ _ own (mirrors_locals same)).
Qed.

Lemma past_remarks {todo : list instruction} {last : terminator} {held : PositiveMap.t Z} {g : notes} :
  agrees (givens (remarked s)) (State (Block todo last) held Running) ->
  gets_to (observed_code k s d last todo) (observed_last last) held g ->
  gets_to match todo with [] => observed_ending k d last
    | i :: rest => observed k s d i ++ observed_code k s d last rest end
          (observed_last last) held g.
Proof.
  intros given there. apply (past_suppositions
    (filter (all_vars (is_own k)) (remarks_at (givens (remarked s)) (Block todo last)))).
  { apply (past_claims (remarks_at (claims (remarked s)) (Block todo last))). destruct todo; exact there. }
  intros env same. apply Forall_forall. intros t [listed own]%filter_In.
  unfold holds. rewrite (eval_agree M env _ _ _ own (mirrors_locals same)). now apply given.
Qed.

Theorem follows_step (now next : state) (g : notes) (reply : Z) (l : label) :
  agrees (givens (remarked s)) now ->
  tame_block k f (code now) = true -> followed now g -> step k c L me now reply = Some (l, next) ->
  (forall p, l <> Faults p) ->
  keeps_up g l next.
Proof.
  destruct now as [[todo last] held status]. unfold followed, step. cbn [code status_of values instructions ending].
  intros given [tame_code tame_last]%andb_prop there steps sound. cbn [instructions ending] in *.
  destruct status; [apply (past_remarks given) in there; destruct todo as [|i rest]| |easy].
  - injection steps as steps. unfold run_terminator in steps. cbn [code ending values] in steps.
    destruct last as [index|condition yes no| |p]; injection steps as <- <-;
      [apply keeps_up_silently..| |now destruct (sound p)].
    1, 2: destruct there as (own & same & there);
      apply (enters _ _ own _ same), (arrives_at_next _ _ _ _ exists_me 0 there).
    + reflexivity.
    + now rewrite <- (eval_tame same tame_last).
    + now apply (keeps_up_idly _ _ false _ (past_return there)).
  - injection steps as steps. unfold run_instruction in steps. cbn [values] in steps.
    destruct find as [[p unmet]|] eqn:met; [injection steps as <- _; now destruct (sound p)|].
    apply andb_prop in tame_code as [[tame_i _]%andb_prop _].
    assert (required : forall r, In r (requirements k c i) -> truthy (value_in L me held (snd r)) = true)
      by (intros r listed; apply negb_false_iff, (find_none _ _ met r listed)).
    destruct i as [x v|x|x first count index|first count index v|p condition|x a m|ty a m v|x a success failure range
                   condition v|order range|x name kind mask vote source].
    8: { cbn [observed] in there. rewrite <- app_assoc in there. destruct (past_update _ _ _ _ _ _ _ reply there tame_i)
         as [done onward].
         injection steps as <- <-. split; [exact done|intros _; exact onward]. }
    all: cbn [tame_instruction] in tame_i; rewrite ?andb_true_iff in tame_i; injection steps as <- <-;
      try apply keeps_up_silently; cbn [observed] in there; rewrite <- ?app_assoc in there.
    + destruct existsb; [exact (past_choose _ there (proj1 tame_i))|].
      apply (past_assign _ there (proj1 tame_i)). intros env same. now rewrite (eval_tame same).
    + exact (past_choose _ there tame_i).
    + destruct tame_i as [[own_x array] tame_index]. specialize (required _ (or_introl eq_refl)).
      apply (gets_past 0 _ _ there). intros own same. eexists. split.
      * cbn [step status_of code instructions app]. unfold run_instruction. cbn [requirements find snd values].
        unfold value_in in *.
        cbn [snd Within And AtMost Less eval zero] in *. rewrite (eval_tame same tame_index). unfold value_in.
        cbn [compute] in *. now rewrite required.
      * apply (mirrors_write same own_x). unfold value_in at 1. cbn [values].
        now rewrite (eval_tame same tame_index), (mirrors_locals same _ (in_array array required)).
    + destruct tame_i as [[array tame_index] tame_v]. specialize (required _ (or_introl eq_refl)).
      apply (gets_past 0 _ _ there). intros own same. eexists. split.
      * cbn [step status_of code instructions app]. unfold run_instruction. cbn [requirements find snd values].
        unfold value_in in *.
        cbn [snd Within And AtMost Less eval zero] in *. rewrite (eval_tame same tame_index). unfold value_in.
        cbn [compute] in *. now rewrite required.
      * cbn [values]. unfold value_in at 3 4. rewrite !(eval_tame same) by assumption.
        now apply (mirrors_write same (in_array array required)).
    + apply (past_require there). intros env same. apply holds_truthy. rewrite (eval_tame same tame_i).
      exact (required _ (or_introl eq_refl)).
    + split; [now intros []|]. intros knows. eexists.
      split; [|exact (past_mark (past_load _ _ _ _ there (proj1 tame_i) (proj2 tame_i) knows))].
      apply follows_idle; [now destruct m|easy..|now intros []].
    + unfold tame_access in tame_i. rewrite !andb_true_iff in tame_i.
      apply past_checks in there as (there & writable & permitted); [|apply tame_i..].
      assert (done : obliged s d M me g
                       (Accesses (Access (value_in L me held (at_allocation a)) (value_in L me held (at_offset a))
                                   (size_of ty) m None (Some (bytes_of ty (wrap ty (value_in L me held v))))))).
      { intros _. split; [apply writable|]. intros (env & same & may)%permitted.
        apply (holds_in_time _ _ _ (mirrors_notes same)) in may as [may timed].
        split; [exact (holds_may_store _ _ _ _ (mirrors_position same) may)|]. unfold is_in_time.
        destruct window as [[]|]; [|exact I]. rewrite (eval_tame same (proj1 tame_i)) in timed.
        destruct timed as [early ->]. now rewrite wrap_zero. }
      destruct m; [split; [apply done|intros _; apply (past_store _ _ _ _ there); apply tame_i]|].
      apply past_mark in there. now apply (keeps_up_idly _ _ _ _ done I eq_refl (fun may => may)).
    + apply past_mark in there. now apply (keeps_up_idly _ (Fences order range) _ _ I I eq_refl (fun may => may)).
    + destruct mask as [lanes|];
        [apply past_mark in there|apply (past_barrier name kind (value_in L me held vote)) in there as [done there]].
      * eapply keeps_up_idly; [easy..| |exact there]. now destruct kind.
      * apply (keeps_up_idly _ _ false _ done); try easy. now destruct kind.
  - destruct todo as [|[| | | | | | | | |x name kind mask vote source] rest]; try easy. injection steps as <- <-.
    apply andb_prop in tame_code as [[own_x _]%andb_prop _]. apply (past_choose reply) in there; [|exact own_x].
    destruct mask as [lanes|]; [now apply (keeps_up_idly _ _ false)|]. split; [exact I|]. intros _.
    apply (past_set (g Round + 1)) in there; [|intros env same; apply eval_next_round, same].
    apply (past_set 0) in there; [|easy].
    eexists. split; [|exact there]. split; [|easy]. exists 0. now split; [|intros []].
Qed.
End Following.
