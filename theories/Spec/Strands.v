(** * One thread of a network does what its run on tokens says
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Knowledge Tables Answers Following.
From Cuq Require Export Cuts Network TokensProof.
Import ListNotations.
Local Open Scope Z_scope.

Lemma in_region (region : list nat) (target : nat) : existsb (Nat.eqb target) region = true <-> In target region.
Proof. rewrite existsb_exists. split; [now intros (x & listed & ->%Nat.eqb_eq)|exists target; now rewrite Nat.eqb_refl].
Qed.

Definition passes_on (test : block -> bool) (region : list nat) (b : block) : Prop :=
  throughout test region (ending b) (instructions b) = true.

Lemma passes_here {test : block -> bool} {region : list nat} {b : block} :
  passes_on test region b -> test b = true /\ hereafter test region b = true.
Proof. destruct b as [[] last]; intros parts%both_true; exact parts. Qed.

Lemma region_passes {k : kernel} {test : block -> bool} {onward region : list nat} {target : nat} :
  all_throughout k test onward region = true -> In target region -> passes_on test onward (block_at k target).
Proof. intros all. exact (proj1 (forallb_forall _ _) all target). Qed.

Section Regions.
Context {run : clean_run}.

(** Every step keeps a thread in a region, from the next on. *)
Lemma stays_in {test : block -> bool} {region : list nat} {t : thread} {n j : nat} {l m : label} :
  all_throughout k test region region = true -> occurs G n t l -> hereafter test region (code (state_at t n)) = true ->
  occurs G j t m -> (n < j)%nat -> status_of (state_at t j) = Running -> test (code (state_at t j)) = true.
Proof.
  intros closed [reply found] ahead _ later.
  set (inside s := match status_of s with
                   | Running => passes_on test region (code s) | Waiting => hereafter test region (code s) = true
                   | Stopped => True end).
  assert (onward : forall s r what next, hereafter test region (code s) = true ->
    step k c L t s r = Some (what, next) ->
                   inside next).
  { clear - closed. intros [[todo last] kept status] r what next. unfold step, run_terminator, run_instruction, finish.
    cbn [status_of code instructions ending values]. destruct todo as [|i rest]; intros clear.
    - assert (jumps : forall target, In target (successors last) -> passes_on test region (block_at k target)).
      { intros target listed. apply (region_passes closed), in_region, (proj1 (forallb_forall _ _) clear _ listed). }
      destruct status, last; intros [= <- <-]; try exact I; apply jumps; try destruct truthy; cbn; auto.
    - destruct effect. destruct status; [destruct find as [[]|]; [|destruct i]|..]; now intros [= <- <-]. }
  enough (inside (state_at t j)) as there by (intros running; unfold inside in there; rewrite running in there;
                                              apply (passes_here there)).
  induction later as [|j _ IH]; [exact (onward _ _ _ _ ahead (event_steps found))|].
  destruct (past_cases t j) as [(r & what & steps%event_steps)|idle]; [|unfold state_at; now rewrite idle].
  refine (onward _ _ _ _ _ steps). unfold inside in IH. unfold step in steps.
  destruct (status_of (state_at t j)); [apply (passes_here IH)|exact IH|discriminate].
Qed.
End Regions.

(** A network that has passed its static checks, in a whole run without faults. *)
Class networked {run : clean_run} : Type := {
  net : network; note_at : block -> note; M : launch; home : thread; class : sizes; inputs : table token;
  ended : complete L G;
  faultless : forall i t p, ~ occurs G i t (Faults p);
  strict : early_exit c = false;
  home_exists : launched L home;
  value_sized : 0 < size_of (value_type net);
  shows_end : all_throughout k (unshown note_at) (past_shows net) (past_shows net) = true;
  feeds_end : all_throughout k (unfed note_at) (past_feeds net) (past_feeds net) = true;
  tracked_plain : forall a, is_tracked net a = true -> is_shared k a = true /\ is_contended k a = false;
  same_feeds : forall b f, fed (note_at b) = Some f -> forall env, eval M env (fed_value f) = eval L env (fed_value f);
  same_branches : forall t n condition yes no, ending (code (state_at t n)) = Branch condition yes no ->
    forall env, eval M env condition = eval L env condition;
  same_shape : forall i, (i < 7)%positive -> input M i = input L i }.

Section Strands.
Context {run : clean_run} {quiet : calm_run} {here : networked}.
Local Notation ty := (value_type net).
Local Notation size := (block_threads L).

Definition env_at (t : thread) (n : nat) : valuation := read t (values (state_at t n)).

Definition feeds_in (r v : Z) : Prop :=
  exists n l f (t := thread_at L home r) (b := code (state_at t n)),
    occurs G n t l /\ status_of (state_at t n) = Running /\ fed (note_at b) = Some f /\
    hereafter (unfed note_at) (past_feeds net) b = true /\ v = eval M (env_at t n) (fed_value f).

Lemma feeds_in_once (r v w : Z) : feeds_in r v -> feeds_in r w -> v = w.
Proof.
  intros (n & l & f & first & running & noted & last & ->) (j & m & g & second & also & again & final & ->).
  destruct (lt_eq_lt_dec n j) as [[before| ->]|after]; [|congruence|].
  - pose proof (stays_in feeds_end first last second before also) as none. unfold unfed in none.
    now rewrite again in none.
  - pose proof (stays_in feeds_end second final first after running) as none. unfold unfed in none.
    now rewrite noted in none.
Qed.

Definition at_value (t : term) (v : Z) : Z := eval M (fun x => match x with 1%positive => v | _ => 0 end) t.

Lemma eval_at_one (env : valuation) (argument t : term) :
  eval M env (at_one argument t) = at_value t (eval M env argument).
Proof. apply eval_at_terms. now intros []. Qed.

Definition sum_before (mark : Z) : Z :=
  match folds_by net with Adding before => at_value before (if varies class then Z.min mark size else mark)
    | _ => 0 end.

#[export] Instance its_folding : folding :=
  Build_folding ty (rises_in net) size sum_before feeds_in value_sized feeds_in_once.

Definition is_fine (t : thread) (n : nat) : Prop :=
  forall l, occurs G n t l -> status_of (state_at t n) = Running ->
  forall s, In s (shown (note_at (code (state_at t n)))) ->
    holds M (env_at t n) (Implies (shown_if s) (shown_fact net s)).

Definition is_mate (t u : thread) : Prop :=
  launched L u /\ same_block home u = true /\ (by_warp net = true -> warp L u = warp L t).

Definition is_claimed (t : thread) : Prop :=
  forall n l, occurs G n t l -> status_of (state_at t n) = Running ->
  forall claim (b := code (state_at t n)), In (Implies (in_scope net) claim) (claims_of net (note_at b) (ending b)) ->
    holds M (env_at t n) claim.

Definition is_entry (e : entry) (v : Z) : Prop := fst e <= size -> means (snd e) v.

Definition has_cells (D : cut) (cells : positive -> entry) : Prop :=
  leaves home (is_tracked net) (size_of ty) D (fun a p => is_entry (cells (cell_key a p))).

Lemma cells_weaker {D : cut} {old new : positive -> entry} :
  has_cells D old -> (forall key v, is_entry (old key) v -> is_entry (new key) v) -> has_cells D new.
Proof. intros valid weaker. apply (leaves_weaker _ _ _ valid). auto. Qed.

Lemma narrowed_sound {s : sizes} {condition : token} {u : Z} :
  is_among s -> means condition u -> is_among (narrowed s condition (truthy u)).
Proof.
  intros inside. pose proof (between _ inside) as bounds.
  destruct condition as [| | |n|n| | |]; try easy; cbn [means]; intros ->; rewrite truthy_b2z;
    destruct (Z.leb_spec n threads); (split; [cbn [narrowed negb smallest largest]; lia|apply inside..]).
Qed.

Lemma sure_sound {s : sizes} {e : entry} {v : Z} : is_among s -> is_entry e v -> means (sure s e) v.
Proof. intros inside%between meant. unfold sure.
destruct (Z.leb_spec (fst e) (smallest s)); [apply meant; cbn in *; lia|easy]. Qed.

Lemma merge_sound {s : sizes} {condition : token} {yes no : entry} {u v : Z} :
  is_among s -> means condition u -> is_entry (if truthy u then yes else no) v ->
    is_entry (merge net s condition yes no) v.
Proof.
  intros inside meant held. unfold merge. set (chosen := choose _ _ _ _ _ _).
  assert (right : means chosen v).
  { apply (choose_sound inside meant). pose proof (sure_sound (narrowed_sound inside meant) held).
    now destruct truthy. }
  destruct chosen; try (intros _; exact right). destruct condition as [| | |n|n| | |]; try easy; intros enough;
    cbn [means fst snd threads its_folding] in *; rewrite meant, truthy_b2z, (proj2 (Z.leb_le n _)) in held by lia;
    apply held; cbn [negb]; lia.
Qed.

Hypothesis inputs_right : forall i, means (get Unknown i inputs) (input L i) /\
  means (get Unknown i inputs) (input M i).

(** The locals of [t] are as a strand says. *)
Definition has_locals (t : thread) (st : strand) (kept : PositiveMap.t Z) : Prop :=
  is_among (among class st) /\ forall x, means (get Unknown x (held st)) (read t kept x).

Lemma token_in_sound {t : thread} {st : strand} {kept : PositiveMap.t Z} (e : term) :
  has_locals t st kept ->
  means (token_in net class inputs st e) (value_in L t kept e) /\
    means (token_in net class inputs st e) (eval M (read t kept) e).
Proof. intros [inside known]. split; apply (token_of_sound inside); try exact known; apply inputs_right. Qed.

Lemma hold_sound {t : thread} {st : strand} {kept later : PositiveMap.t Z} (x : positive) (a : token) :
  has_locals t st kept -> (forall y, y <> x \/ (x < 7)%positive -> read t later y = read t kept y) ->
  ((7 <= x)%positive -> means a (read t later x)) -> has_locals t (hold x a st) later.
Proof.
  intros [inside known] same meant. unfold hold. destruct (Pos.ltb_spec x 7); (split; [exact inside|]); intros y.
  - rewrite same; auto.
  - cbn [held]. destruct (Pos.eq_dec y x) as [->|]; [rewrite get_put_same|rewrite get_put_other, same]; auto.
Qed.

Lemma hold_written {t : thread} {st : strand} {kept : PositiveMap.t Z} {a : token} {v : Z} (x : positive) :
  has_locals t st kept -> means a (wrap (type_of k x) v) -> has_locals t (hold x a st) (write k x v kept).
Proof.
  intros known meant. apply (hold_sound _ _ known); [intros y other|intros local]; rewrite read_after_write.
  - destruct (Pos.leb_spec 7 y), (Pos.eqb_spec y x); easy || lia.
  - now rewrite Pos.eqb_refl, (proj2 (Pos.leb_le _ _) local).
Qed.

Lemma hold_keeps (x : positive) (a : token) (st : strand) : pending (hold x a st) = pending st.
Proof. unfold hold. now destruct Pos.ltb. Qed.

Lemma forget_keeps (all : list positive) (st : strand) : pending (forget all st) = pending st.
Proof. induction all as [|x rest IH]; [easy|]. cbn [forget fold_right]. now rewrite hold_keeps. Qed.

Lemma forget_sound {t : thread} {st : strand} {kept : PositiveMap.t Z} (all : list positive) :
  has_locals t st kept ->
  has_locals t (forget all st) kept /\ forall x, In x all -> (7 <= x)%positive -> get Unknown x (held (forget all st)) =
    Unknown.
Proof.
  intros known. induction all as [|y rest [still unknown]]; [easy|]. cbn [forget fold_right]. fold (forget rest st).
  split; [now apply (hold_sound _ _ still)|]. intros x listed local. unfold hold.
  destruct (Pos.eq_dec x y) as [->|other]; [rewrite (proj2 (Pos.ltb_ge _ _) local); apply get_put_same|].
  destruct listed; [congruence|]. destruct Pos.ltb; cbn [held]; rewrite ?get_put_other; auto.
Qed.

Definition meets_requirements (t : thread) (i : instruction) (kept : PositiveMap.t Z) : Prop :=
  forall r, In r (requirements k c i) -> holds L (read t kept) (snd r).

Lemma effect_forgotten {t : thread} {st : strand} {kept : PositiveMap.t Z} {i : instruction} (reply : Z) :
  has_locals t st kept -> meets_requirements t i kept ->
  (forall x, In x (targets i) -> (7 <= x)%positive -> get Unknown x (held st) = Unknown) ->
  has_locals t st (snd (effect k L t i kept reply)).
Proof.
  intros [inside known] required unknown.
  assert (written : forall x v, In x (targets i) -> has_locals t st (write k x v kept)).
  { intros x v listed. split; [exact inside|]. intros y. rewrite read_after_write.
    destruct (Pos.leb_spec 7 y), (Pos.eqb_spec y x) as [->|]; cbn [andb]; auto. now rewrite unknown. }
  destruct i; cbn [effect snd]; try easy; apply written; try apply in_eq.
  apply in_map, in_span, (holds_Within L (read t kept) zero index (Const count)), (required _ (in_eq _ _)).
Qed.

Lemma effect_harmless {t : thread} {kept : PositiveMap.t Z} {i : instruction} (reply : Z)
    (l := fst (effect k L t i kept reply)) :
  harmless net i = true ->
  match l with Silent | Accesses _ | Fences _ _ => True | _ => False end /\ never_acquires l /\
  forall a, l = Accesses a -> stored a <> None -> is_tracked net (target a) = false.
Proof.
  subst l. unfold never_acquires. intros calm.
  assert (relaxed : forall m o s, match m with Atomic o _ => negb (is_acquire o) | Plain => true end = true ->
                                  m = Atomic o s -> is_acquire o = false) by (intros m o s weak ->;
                                    now apply negb_true_iff).
  destruct i as [| | | | |x a m|width a m v|x a success failure range condition v|o range|]; try easy;
    cbn [harmless effect fst] in *.
  - split; [easy|]. split; [eauto|now intros ? [= <-]].
  - apply andb_prop in calm as [? elsewhere]. split; [easy|]. split; [eauto|]. intros ? [= <-] _.
    destruct (at_allocation a); now try apply negb_true_iff.
  - apply andb_prop in calm as [[?%negb_true_iff ?%negb_true_iff]%andb_prop elsewhere].
    destruct truthy; (split; [easy|]); (split; [now intros ? ? [= <- _]|]); intros ? [= <-] _;
      destruct (at_allocation a); now try apply negb_true_iff.
  - split; [easy|]. split; [intros ? ? [= <- _]; now apply negb_true_iff|easy].
Qed.

(** ** A thread goes on from a cut *)

Section Thread.
Variables (t : thread) (start_cut : cut).
Hypothesis exists_t : launched L t.
Hypothesis at_home : same_block home t = true.

Definition extends (D : cut) : Prop :=
  (forall i, start_cut i -> D i) /\ forall i u l, occurs G i u l -> u <> t -> D i -> start_cut i.

Definition turn (g : group) : list group -> nat := how_many (fun h => group_eqb h g).

Record stands (D : cut) (n : nat) (met : list group) : Prop := {
  stands_next :> is_next D t n;
  stands_met : forall g, arrivals_before G n t g = turn g met;
  stands_fine : forall i, (i < n)%nat -> is_fine t i }.

Definition poised (D : cut) (n : nat) (cells : positive -> entry) (met : list group) : Prop :=
  extends D /\ has_cells D cells /\ stands D n met.

Lemma next_is_fresh {D : cut} {n : nat} {met : list group} : stands D n met -> ~ D n.
Proof. intros [[[l happens] own] _ _] done%(own _ _ happens). lia. Qed.

Lemma poised_next {D : cut} {n : nat} {l : label} {old new : positive -> entry} {met : list group} :
  poised D n old met -> occurs G n t l -> l <> Returns -> is_fine t n -> has_cells (with_event D n) new ->
  exists j, (n < j)%nat /\ state_at t j = state_at t (S n) /\
            poised (with_event D n) j new match l with Arrives m _ => group_of m :: met | _ => met end.
Proof.
  intros ([kept only] & _ & [[_ own] counted fine]) happens going now valid. destruct (ended t exists_t) as [e returns].
  assert (n <> e) by (intros ->; now destruct (occurs_unique happens returns)).
  destruct (event_from (from := S n) returns) as (j & later & next & same & none);
    [pose proof (return_is_last returns happens); lia|].
  exists j. split; [exact later|]. split; [unfold state_at; now rewrite same|]. split; [|split; [exact valid|split]].
  - split; [left; auto|]. intros i u m also other [done| ->]; [eauto|]. now destruct (occurs_unique also happens).
  - split; [exact next|]. intros i m also. unfold with_event. rewrite (own _ _ also). specialize (none _ _ also). lia.
  - intros g. specialize (counted g). rewrite arrivals_counted in *. unfold arrived at 1. rewrite same.
    fold (arrived t (S n)). rewrite (arrived_event happens), how_many_app, counted. unfold turn.
    destruct l; rewrite ?how_many_cons; cbn; unfold in_group; lia.
  - intros i before m also. specialize (none _ _ also before).
    destruct (Nat.eq_dec i n) as [->|]; [exact (now _ also)|].
    apply (fine i ltac:(lia) _ also).
Qed.

Lemma cut_goes_on {D : cut} {n : nat} {l : label} {cells : positive -> entry} {met : list group} :
  poised D n cells met -> occurs G n t l -> not_leaving l -> never_acquires l -> is_cut (with_event D n).
Proof.
  intros (_ & valid & there) happens stays relaxed. apply (cut_grows valid there happens relaxed).
  intros i u v (s & m & source & answer & _ & leaves & _). now destruct (occurs_unique happens leaves) as [_ ->].
Qed.

Lemma poised_quietly {D : cut} {n : nat} {l : label} {cells : positive -> entry} {met : list group} :
  poised D n cells met -> occurs G n t l -> l <> Returns -> is_fine t n -> not_leaving l -> never_acquires l ->
  (forall a, l = Accesses a -> stored a <> None -> is_tracked net (target a) = false) ->
  exists j, (n < j)%nat /\ state_at t j = state_at t (S n) /\
            poised (with_event D n) j cells match l with Arrives m _ => group_of m :: met | _ => met end.
Proof.
  intros there happens going now stays relaxed elsewhere. apply (poised_next there happens going now).
  apply (leaves_unchanged _ _ _ (proj1 (proj2 there)) (cut_goes_on there happens stays relaxed) happens elsewhere).
Qed.

Lemma instruction_runs {D : cut} {n : nat} {i : instruction} {rest : list instruction} {last : terminator}
    {kept : PositiveMap.t Z} :
  is_next D t n -> state_at t n = State (Block (i :: rest) last) kept Running ->
  meets_requirements t i kept /\
  match i with
  | Meet _ name kind mask v _ =>
      occurs G n t (Arrives (meeting_in L t kept name kind mask) (value_in L t kept v)) /\
      state_at t (S n) = State (Block (i :: rest) last) kept Waiting
  | _ => exists reply, occurs G n t (fst (effect k L t i kept reply)) /\
                       state_at t (S n) = State (Block rest last) (snd (effect k L t i kept reply)) Running
  end.
Proof.
  intros [[l happens] _] now. pose proof happens as [reply steps%event_steps]. rewrite now in steps.
  unfold step, run_instruction in steps. cbn [status_of code instructions values] in steps.
  destruct find as [[p unmet]|] eqn:met; [injection steps as <- _; destruct (faultless _ _ _ happens)|].
  split; [intros r listed; apply holds_truthy, negb_false_iff, (find_none _ _ met r listed)|].
  destruct i; try exists reply; injection steps as <- <-; easy.
Qed.

Definition all_fine : Prop := forall n, is_fine t n.

Variables (memory : table entry) (met : list group).
Local Notation own := (rank L t).
Local Notation program := (listings k net note_at).
Local Notation listing_of b := (listed k net note_at (ending b) (instructions b)).

Definition is_at (D : cut) (n : nat) (b : block) (st : strand) : Prop :=
  poised D n (view memory st) met /\ state_at t n = State b (values (state_at t n)) Running /\
  has_locals t st (values (state_at t n)).

Definition gets_at (b : block) (st : strand) : Prop := exists D n, is_at D n b st.

Lemma terminator_runs {D : cut} {n : nat} {last : terminator} {st : strand} :
  is_at D n (Block [] last) st -> is_fine t n ->
  let goes target := exists j, (n < j)%nat /\ is_at (with_event D n) j (block_at k target) st in
  match last with
  | Goto target => goes target
  | Branch condition yes no => goes (if truthy (value_in L t (values (state_at t n)) condition) then yes else no)
  | Return => all_fine
  | Abort _ => False
  end.
Proof.
  intros (there & now & known) fine goes. destruct (proj2 (proj2 there)) as [[[l happens] _] _ earlier].
  pose proof happens as [reply steps%event_steps]. rewrite now in steps at 1.
  assert (jumps : forall target, l = Silent ->
                  state_at t (S n) = State (block_at k target) (values (state_at t n)) Running -> goes target).
  { intros target -> next. destruct (poised_quietly there happens) as (j & later & same & still); try easy.
    exists j. split; [exact later|]. split; [exact still|]. now rewrite same, next. }
  destruct last; injection steps as <- next; auto; [|exact (faultless _ _ _ happens)].
  intros i m also. pose proof (return_is_last happens also).
  destruct (Nat.eq_dec i n) as [->|]; [exact (fine _ also)|apply (earlier i ltac:(lia) _ also)].
Qed.

Lemma harmless_runs {D : cut} {n : nat} {i : instruction} {rest : list instruction} {last : terminator} {st : strand}
    (kept := values (state_at t n)) :
  is_at D n (Block (i :: rest) last) st -> is_fine t n -> harmless net i = true ->
  meets_requirements t i kept /\
  exists reply j, (n < j)%nat /\ occurs G n t (fst (effect k L t i kept reply)) /\ is_cut (with_event D n) /\
    forall next, pending next = pending st -> has_locals t next (snd (effect k L t i kept reply)) ->
      is_at (with_event D n) j (Block rest last) next.
Proof.
  intros (there & now & _) fine calm. destruct (instruction_runs (proj2 (proj2 there)) now) as [required ran].
  split; [exact required|]. fold kept in ran.
  assert (exists reply, occurs G n t (fst (effect k L t i kept reply)) /\
            state_at t (S n) = State (Block rest last) (snd (effect k L t i kept reply)) Running)
    as (reply & happens & next) by now destruct i.
  destruct (effect_harmless (t := t) (kept := kept) reply calm) as (shape & relaxed & elsewhere). clear ran.
  exists reply. set (l := fst _) in *. assert (stays : not_leaving l) by now destruct l.
  destruct (poised_quietly there happens ltac:(now destruct l) fine stays relaxed elsewhere)
    as (j & later & same & still).
  exists j. do 2 (split; [easy|]). split; [exact (cut_goes_on there happens stays relaxed)|].
  intros after unchanged known.
  unfold is_at, view. rewrite same, next, unchanged. now destruct l.
Qed.

Lemma unshown_fine {D : cut} {n : nat} {b : block} {st : strand} :
  is_at D n b st -> unshown note_at b = true -> is_fine t n.
Proof. intros (_ & now & _) none l _ _ s. rewrite now. unfold unshown in none. cbn [code]. now destruct shown. Qed.

Lemma leap_sound {assigned : list positive} {target : nat} {region : list nat} {st : strand} :
  all_throughout k (idle net note_at assigned) (target :: region) region = true ->
  (forall x, In x assigned -> (7 <= x)%positive -> get Unknown x (held st) = Unknown) ->
  forall b, passes_on (idle net note_at assigned) (target :: region) b -> gets_at b st ->
    gets_at (block_at k target) st.
Proof.
  intros closed unknown b inside (D & n & there). remember (horizon - n)%nat as gap eqn:left.
  revert b inside D n there left. induction gap as [gap IH] using (well_founded_induction lt_wf).
  intros [todo last] [[none calm]%both_true onward]%passes_here D n there ->.
  pose proof (unshown_fine there none) as fine.
  assert (n < horizon)%nat by (destruct there as ((_ & _ & [[[l happens] _] _ _]) & _);
    exact (all_early _ _ _ happens)).
  destruct todo as [|i rest]; cbn [instructions ending] in calm.
  - assert (jumps : forall index, In index (successors last) ->
                    (exists j, (n < j)%nat /\ is_at (with_event D n) j (block_at k index) st) ->
                      gets_at (block_at k target) st).
    { intros index [<-|listed]%(proj1 (forallb_forall _ _) onward)%in_region (j & later & next);
        [now exists (with_event D n), j|].
      apply (IH (horizon - j)%nat ltac:(lia) _ (region_passes closed listed) _ _ next eq_refl). }
    pose proof (terminator_runs there fine) as ran. destruct last; [| |easy..]; revert ran; apply jumps; [apply in_eq|].
    destruct (truthy (value_in _ _ _ _)); cbn; auto.
  - apply both_true in calm as [calm covered].
    destruct (harmless_runs there fine calm) as (required & reply & j & later & _ & _ & next).
    refine (IH (horizon - j)%nat ltac:(lia) (Block rest last) onward _ j (next st eq_refl _) eq_refl).
    apply (effect_forgotten reply (proj2 (proj2 there)) required).
    intros x (y & listed & <-%Pos.eqb_eq)%(proj1 (forallb_forall _ _) covered)%existsb_exists. now apply unknown.
Qed.

(** ** Feeds and shows *)

Hypothesis claimed : forall u, is_mate t u -> is_claimed u.

Lemma own_mate : is_mate t t.
Proof. easy. Qed.

Lemma own_claim {D : cut} {n : nat} {b : block} {st : strand} (claim : term) :
  is_at D n b st -> In (Implies (in_scope net) claim) (claims_of net (note_at b) (ending b)) ->
    holds M (env_at t n) claim.
Proof. intros ((_ & _ & [[[l happens] _] _ _]) & now & _) listed.
apply (claimed t own_mate n l happens); now rewrite now. Qed.

Lemma fed_is_claimed {n : note} {f : feed} (last : terminator) :
  fed n = Some f -> In (Implies (in_scope net) (fed_claim net f)) (claims_of net n last).
Proof. unfold claims_of. intros ->. apply in_eq. Qed.

Lemma form_of_sound {st : strand} {kept : PositiveMap.t Z} {before : term} :
  has_locals t st kept -> folds_by net = Adding before ->
  forall spans f, form_of net class inputs st spans = Some f ->
    weigh f = eval M (read t kept) (Total (map (spanned before) spans)).
Proof.
  intros known adds. pose proof (between _ (proj1 known)) as bounds.
  cbn [among smallest largest threads its_folding] in bounds.
  assert (marks : forall e m, mark net class inputs st e = Some m ->
    sum_before m = eval M (read t kept) (at_one e before)).
  { intros e m. rewrite eval_at_one. unfold mark, sum_before. rewrite adds.
    pose proof (proj2 (token_in_sound e known)) as meant.
    destruct token_in as [|n|[| |] [|[| |]|]| | | | |]; try discriminate; cbn [means threads its_folding] in meant;
      destruct (varies class); try destruct (Z.ltb_spec (low_size st) n); intros [= <-]; f_equal;
      rewrite ?Z.div_1_r in meant; lia. }
  induction spans as [|[from to] rest IH]; cbn [form_of map]; [now intros f [= <-]|].
  destruct (mark net class inputs st from) as [a|] eqn:first, (mark net class inputs st to)
    as [b|] eqn:second, (form_of net class inputs st rest) as [g|]; try discriminate.
  intros f same. replace f with (plus (minus [(b, 1)] [(a, 1)]) g) by congruence.
  rewrite weigh_plus, weigh_minus, (IH g eq_refl).
  unfold weigh. cbn [Totals.total fst snd before_mark its_folding]. rewrite (marks _ _ first), (marks _ _ second).
  destruct (map _ rest); cbn [Total spanned Add Sub eval compute zero fst snd]; lia.
Qed.

Definition feeds_once_here (b : block) : Prop :=
  is_choosing net = true -> unfed note_at b = false -> hereafter (unfed note_at) (past_feeds net) b = true.

Lemma fed_token_sound {D : cut} {n : nat} {b : block} {st : strand} {f : feed} :
  is_at D n b st -> feeds_once_here b -> fed (note_at b) = Some f ->
  means (fed_token net class inputs own st f) (eval M (env_at t n) (fed_value f)).
Proof.
  intros there once noted. pose proof (own_claim _ there (fed_is_claimed _ noted)) as claim.
  destruct there as ((_ & _ & [[[l happens] _] _ _]) & now & known). unfold feeds_once_here, unfed in once.
  rewrite noted in once.
  unfold fed_token, fed_claim, is_choosing in *. destruct (folds_by net) eqn:kind.
  - destruct form_of as [marks|] eqn:formed; [|exact I]. destruct as_wide eqn:wide; [|exact I].
    apply holds_Equal in claim. rewrite claim, eval_Wrap. split; [apply wrap_has_type|].
    rewrite Z.sub_0_r, (form_of_sound known kind _ _ formed). apply andb_prop in wide as [[kept _]%andb_prop _].
    exact (proj1 (wraps_alike _ _ _) (keeps_wrap _ _ _ value_sized kept)).
  - apply holds_And in claim as [typed%holds_Fits _]. destruct (thread_at_rank exists_t at_home) as [itself ranked].
    assert (feeding : feeds_in own (eval M (env_at t n) (fed_value f))).
    { exists n, l, f. cbv zeta. rewrite itself, now. cbn [code status_of]. auto 6. }
    apply (best_means (now := its_folding)). rewrite Z.shiftl_1_l. split; [exact typed|split].
    + intros r inside. rewrite Z.pow2_bits_eqb by lia. intros <-%Z.eqb_eq. eexists. split; [exact feeding|].
      unfold no_better. destruct rising; lia.
    + right. exists own. now rewrite Z.pow2_bits_true.
Qed.

Lemma feeding_sound {D : cut} {n : nat} {b : block} {st : strand} :
  is_at D n b st -> feeds_once_here b -> is_at D n b (feeding net class inputs own st (note_at b)).
Proof.
  intros there once. pose proof (fun f => fed_token_sound (f := f) there once) as meant. unfold feeding.
  destruct fed as [[[|x| |] width spans]|]; try exact there. destruct there as (there & now & known).
  unfold is_at, view. rewrite hold_keeps. do 2 (split; [easy|]). apply (hold_sound _ _ known); [easy|]. intros _.
  exact (meant _ eq_refl).
Qed.

Lemma passed_sound {D : cut} {n : nat} {b : block} {st : strand} (v : term) :
  is_at D n b st -> feeds_once_here b ->
  means (passed net class inputs own st (note_at b) v) (value_in L t (values (state_at t n)) v).
Proof.
  intros there once. pose proof (proj1 (token_in_sound v (proj2 (proj2 there)))) as plain. unfold passed.
  destruct fed as [f|] eqn:noted; [|exact plain]. destruct term_eqb eqn:same; [|exact plain].
  apply term_eqb_eq in same as <-.
  unfold value_in. rewrite <- (same_feeds _ _ noted). exact (fed_token_sound there once noted).
Qed.

Lemma eval_own_rank (u : thread) (kept : PositiveMap.t Z) : eval M (read u kept) own_rank = rank L u.
Proof. cbn. now rewrite !same_shape. Qed.

Lemma team_bits_sound {r most : Z} :
  0 <= r < most -> Z.testbit (team_bits net own most) r = true <-> (by_warp net = true -> r / 32 = own / 32).
Proof.
  intros inside. unfold team_bits. rewrite Z.land_spec, Z.ones_spec_low by easy. cbn [andb].
  destruct (by_warp net); [|now rewrite Z.bits_m1].
  rewrite Z.shiftl_spec, Z.testbit_ones, andb_true_iff, Z.leb_le, Z.ltb_lt by easy.
  pose proof (Z.div_mod r 32 ltac:(easy)). pose proof (Z.mod_pos_bound r 32 eq_refl). intuition lia.
Qed.

Lemma holds_bounded (env : valuation) (rises : bool) (limit claim value : term) :
  holds M env (bounded rises limit claim value) <->
  ((if rises then eval M env value <= at_value limit 0 else at_value limit 0 <= eval M env value) ->
    at_value claim 0 <> 0).
Proof.
  unfold bounded. rewrite holds_Implies. unfold holds at 2. destruct rises; now rewrite holds_AtMost, !eval_at_one.
Qed.

Lemma best_shown {st : strand} {kept : PositiveMap.t Z} {s : show} {ranks : Z} :
  has_locals t st kept -> is_choosing net = true -> is_best ranks (eval M (read t kept) (shown_value s)) ->
  Z.land ranks (Z.ones (high_size st)) = team_bits net own (high_size st) -> holds M (read t kept) (shown_fact net s).
Proof.
  intros [bounds%between _] choosing (typed & all & source) same.
  cbn [among smallest largest threads its_folding feeds] in *.
  assert (team : forall r, 0 <= r < size -> Z.testbit ranks r = true <-> (by_warp net = true -> r / 32 = own / 32)).
  { intros r inside. rewrite <- (team_bits_sound (most := high_size st)), <- same, Z.land_spec, Z.ones_spec_low by lia.
    now rewrite andb_true_r. }
  assert (fed : forall r w, 0 <= r < size -> Z.testbit ranks r = true -> feeds_in r w ->
                exists f env, holds M env (fed_claim net f) /\ eval M env (fed_value f) = w /\ eval M env own_rank = r).
  { intros r w inside named (n & l & f & happens & running & noted & _ & ->).
    destruct (rank_thread_at home_exists inside) as (exists_u & together & ranked). eexists f, (env_at _ n).
    split; [|split; [reflexivity|unfold env_at; now rewrite eval_own_rank]].
    refine (claimed _ _ n l happens running _ (fed_is_claimed _ noted)). do 2 (split; [easy|]). unfold warp.
    rewrite ranked. now apply team. }
  pose proof (@worst_is_worst its_folding) as [_ least]. unfold no_better in *. cbn [rising fold_type its_folding] in *.
  unfold shown_fact, fed_claim, is_choosing, rises_in in *.
  destruct (folds_by net) as [|rises common reader limit claim]; [easy|].
  cbn [All] in fed. apply holds_And. split.
  - unfold holds. rewrite eval_at_one. set (v := eval _ _ _) in *.
    assert (exists r, 0 <= r < size /\ Z.testbit ranks r = true /\ feeds_in r v) as (r & inside & named & feeding).
    { destruct source as [lowest|]; [|easy]. pose proof (proj2 (thread_at_rank exists_t at_home)) as inside.
      assert (named : Z.testbit ranks own = true) by now apply team.
      destruct (all _ inside named) as (w & feeding & worse).
      destruct (fed _ _ inside named feeding) as (f & env & [fits%holds_Fits%least _]%holds_And & value & _).
      exists own. replace v with w by (destruct rises; lia). easy. }
    destruct (fed _ _ inside named feeding) as (f & env & [_ [met_by _]%holds_And]%holds_And & <- & _).
    now rewrite <- eval_at_one.
  - apply holds_Implies. intros [inside%holds_Within near]%holds_And. rewrite eval_at_one in inside.
    cbn [block_size block_dim_x block_dim_y block_dim_z Mul eval compute zero] in inside.
    rewrite !same_shape in inside by easy.
    assert (named : Z.testbit ranks (at_value reader 0) = true).
    { apply (team _ inside). intros warps. rewrite warps in near. apply holds_Equal in near.
      cbn [own_warp Div eval compute] in near. now rewrite eval_at_one, eval_own_rank in near. }
    destruct (all _ inside named) as (w & feeding & worse).
    destruct (fed _ _ inside named feeding) as (f & env & [_ [_ bound]%holds_And]%holds_And & <- & ranked).
    rewrite holds_Implies, holds_Equal, eval_at_one, holds_bounded in bound. apply holds_bounded. intros within.
    apply (bound ranked). destruct rises; lia.
Qed.

Lemma shown_sound {D : cut} {n : nat} {b : block} {st : strand} :
  is_at D n b st -> forallb (is_shown net class inputs own st) (shown (note_at b)) = true -> is_fine t n.
Proof.
  intros (_ & now & known) all l _ _ s. rewrite now. intros checked%(proj1 (forallb_forall _ _) all).
  apply holds_Implies. intros wanted. unfold is_shown in checked.
  pose proof (proj2 (token_in_sound (shown_if s) known)) as guard.
  pose proof (proj2 (token_in_sound (shown_value s) known)) as meant.
  set (a := token_in net class inputs st (shown_value s)) in *.
  match type of checked with match _ with Unknown => ?rest | _ => _ end = true => assert (valued : rest = true) end.
  { destruct (token_in net class inputs st (shown_if s)) as [|[| |]| | | | | |]; try exact checked.
    now destruct wanted. }
  clear checked guard. destruct (is_choosing net) eqn:choosing.
  { destruct as_best eqn:best; [|easy]. apply Z.eqb_eq in valued.
    exact (best_shown known choosing (as_best_sound meant best) valued). }
  unfold shown_fact, is_choosing in *. destruct (folds_by net) eqn:kind; [|easy].
  destruct (as_sum a) as [[[| |] f]|] eqn:summed; try discriminate. destruct form_of as [g|] eqn:formed; [|easy].
  apply andb_prop in valued as [[[[_ kept]%andb_prop wide%Z.ltb_lt]%andb_prop typed]%andb_prop gone].
  apply (vanishes_sound (proj1 known)) in gone; [|apply (between _ (proj1 known))]. rewrite weigh_minus in gone.
  apply holds_Equal. rewrite eval_Wrap, <- (wrap_typed _ _ (fits_sound typed meant) : _ = eval M (env_at t n) _).
  rewrite <- (keeps_wrap _ _ _ wide kept), <- (keeps_wrap _ _ (eval _ _ (spanned _ _)) wide kept). f_equal.
  apply wraps_alike. pose proof (as_sum_sound meant summed) as same. rewrite Z.sub_0_r in same.
  replace (weigh f) with (weigh g) in same by lia. now rewrite (form_of_sound known kind _ _ formed) in same.
Qed.

(** ** Instructions *)

Lemma key_of_sound {st : strand} {kept : PositiveMap.t Z} {a : address} {width : type} {key : positive}
    (allocation := value_in L t kept (at_allocation a)) (position := value_in L t kept (at_offset a)) :
  has_locals t st kept -> key_of net class inputs st a width = Some key ->
  key = cell_key allocation position /\ is_tracked net allocation = true /\ size_of width = size_of ty /\
  position mod size_of ty = 0.
Proof.
  intros known. pose proof (proj1 (token_in_sound (at_offset a) known)) as meant. subst allocation position.
  unfold key_of.
  destruct (at_allocation a); try discriminate. destruct (_ &&& _) eqn:checks; [|discriminate].
  apply both_true in checks as [inside same%Z.eqb_eq]. destruct token_in as [|p| | | | | |]; try discriminate.
  rewrite meant.
  destruct (Z.eqb_spec (p mod size_of ty) 0); now intros [= <-].
Qed.

Lemma act_sound {D : cut} {n : nat} {i : instruction} {rest : list instruction} {last : terminator} {st next : strand}
    (b := Block (i :: rest) last) :
  is_at D n b st -> feeds_once_here b -> is_fine t n ->
  act k net class inputs memory own st (note_at b) (type_of k (hd 1%positive (targets i))) i = Some next ->
  gets_at (Block rest last) next.
Proof.
  intros there once fine. pose proof there as (steady & now & known). pose proof (proj1 known) as inside.
  pose proof (fun e => proj1 (token_in_sound e known)) as meant.
  pose proof (next_is_fresh (proj2 (proj2 steady))) as fresh.
  unfold act. destruct harmless eqn:calm.
  - intros [= <-]. destruct (harmless_runs there fine calm) as (required & reply & j & _ & happens & grown & onward).
    exists (with_event D n), j. destruct computed as [[x a]|] eqn:result.
    2: { destruct (forget_sound (targets i) known). apply onward; [apply forget_keeps|now apply effect_forgotten]. }
    apply onward; [apply hold_keeps|].
    destruct i as [y v| |y first count index|first count index v| |y from m| | | |]; try discriminate;
      cbn [computed targets hd effect fst snd] in *.
    2, 3: pose proof (meant index) as place; destruct (token_in net class inputs st index); try discriminate;
      rewrite place.
    4: destruct key_of as [key|] eqn:found; [|discriminate].
    all: injection result as <- <-; apply (hold_written _ known).
    1-3: apply (cast_sound inside); auto; apply known.
    destruct (key_of_sound known found) as (-> & followed & same_size & aligned).
    destruct (leaves_loaded _ _ _ tracked_plain (type_of k y) (proj1 (proj2 steady)) grown fresh happens at_home
                            followed same_size aligned eq_refl same_size) as (raw & same & said).
    rewrite wrap_bytes in same by (pose proof value_sized; lia). rewrite same.
    now apply (cast_sound inside), sure_sound.
  - destruct i as [| | | | | |width a [] v| | |]; try discriminate. destruct key_of as [key|] eqn:found; intros [= <-].
    destruct (key_of_sound known found) as (-> & followed & same_size & aligned).
    destruct (instruction_runs (proj2 (proj2 steady)) now) as (_ & reply & happens & after). cbn [effect fst snd] in *.
    match goal with |- gets_at _ ?s => set (next := s) end.
    destruct (poised_next (new := view memory next) steady happens) as (j & _ & same & still); try easy.
    2: { exists (with_event D n), j. split; [exact still|]. now rewrite same, after. }
    eapply (leaves_stored _ _ _ tracked_plain (raw := wrap width (value_in L t (values (state_at t n)) v))
      (proj1 (proj2 steady)) (cut_goes_on steady happens I ltac:(easy)) fresh happens);
      try easy; cbn [target offset]; unfold view; cbn [next pending find fst].
    + intros other sized equal. symmetry. apply wrap_bytes; [exact sized|congruence].
    + rewrite Pos.eqb_refl. intros _. apply (cast_sound inside), (passed_sound v there once).
    + intros allocation position value other. destruct Pos.eqb eqn:same; [|easy].
      apply Pos.eqb_eq, tag_injective in same as [<- <-%number_key_injective]. now destruct other.
Qed.

(** ** Branches *)

Lemma join_sound {st yes no : strand} {condition : token} {u : Z} {b : block} :
  is_among (among class st) -> means condition u -> gets_at b (if truthy u then yes else no) ->
  gets_at b (join net class memory st condition yes no).
Proof.
  intros inside meant (D & n & (grown & valid & there) & now & _ & known). exists D, n.
  split; [split; [exact grown|split; [|exact there]]|split; [exact now|split; [exact inside|]]].
  - apply (cells_weaker valid). intros key v before. unfold view at 1. cbn [join pending].
    destruct find as [[other e]|] eqn:found.
    + apply find_some in found as [(same & [= <- <-] & _)%in_map_iff <-%Pos.eqb_eq]. apply (merge_sound inside meant).
      now destruct truthy.
    + unfold view in before. destruct (find _ (pending _)) as [e|] eqn:also in before; [exfalso|exact before].
      apply find_some in also as [listed same]. enough (Pos.eqb (fst e) key = false) by congruence.
      refine (find_none _ _ found (fst e, _) (in_map _ _ (fst e) _)). apply nodup_In, in_map, in_or_app.
      destruct truthy; auto.
  - intros x. specialize (known x). unfold get in *. cbn [join held]. rewrite PositiveMap.gmap2 by reflexivity.
    destruct (PositiveMap.find x (held yes)) eqn:left, (PositiveMap.find x (held no)) eqn:right; try exact I.
    apply (choose_sound inside meant). destruct truthy; now rewrite ?left, ?right in known.
Qed.

Definition is_parked (D : cut) (p : parking) : Prop :=
  exists n b kept m source,
    stands D n (waits_in p :: met) /\ has_locals t (parked p) kept /\ resumed p = listing_of b /\
    answer_type p = type_of k (answer_local p) /\ group_of m = waits_in p /\
    (forall lane, source_lane p = Some lane -> kind_of m = Shuffle /\ source = lane /\ shuffles_lanes m) /\
    status_of (state_at t n) = Waiting /\
    (forall reply, step k c L t (state_at t n) reply =
                   Some (Leaves m source reply, State b (write k (answer_local p) reply kept) Running)) /\
    exists i v, D i /\ occurs G i t (Arrives m v) /\ arrivals_before G i t (waits_in p) = turn (waits_in p) met /\
                means (sent p) v.

Definition comes_out (stop : option nat) (o : outcome) : Prop :=
  match o with
  | Stuck => True
  | Impossible => False
  | Finished => all_fine
  | Joined st => exists target, stop = Some target /\ gets_at (block_at k target) st
  | Parked p => exists D, extends D /\ has_cells D (view memory (parked p)) /\ is_parked D p
  end.

Lemma branch_sound {D : cut} {n yes no : nat} {condition : term} {st : strand} (stop : option nat)
    (enter : option nat -> nat -> strand -> outcome) (b := Block [] (Branch condition yes no)) :
  (forall up_to target s, gets_at (block_at k target) s -> comes_out up_to (enter up_to target s)) ->
  is_at D n b st -> is_fine t n ->
  comes_out stop (branch net class inputs memory enter stop st (routed (note_at b)) condition yes no).
Proof.
  intros entered there fine. destruct (terminator_runs there fine) as (j & _ & next).
  pose proof (proj2 (proj2 there)) as known. pose proof (proj1 known) as inside.
  destruct (token_in_sound condition known) as [_ in_M]. set (u := value_in _ _ _ _) in *.
  assert (meant : means (decided net class inputs st condition) u).
  { pose proof (proj1 (token_in_sound condition known)) as plain. fold u in plain. unfold decided.
    destruct token_in; try exact plain; rewrite plain; [|rewrite <- (truthy_b2z (_ <=? _)); apply negate_sound];
      apply (at_least_sound inside). }
  unfold branch. set (open := decided _ _ _ _ _) in *. clearbody open.
  set (fork up_to := either net class memory st open (enter up_to yes (side class st open true))
                                                      (enter up_to no (side class st open false))).
  assert (forked : forall up_to, comes_out up_to (fork up_to)).
  { intros up_to. assert (taken :
      comes_out up_to (enter up_to (if truthy u then yes else no) (side class st open (truthy u)))).
    { apply entered. exists (with_event D n), j. do 2 (split; [apply next|]). split; [|apply next].
      pose proof (narrowed_sound inside meant) as narrow. split; [apply narrow|apply inside..]. }
    pose proof (fun a b target => join_sound (yes := a) (no := b) (b := block_at k target) inside meant) as joined.
    unfold fork.
    destruct (truthy u), (enter up_to yes _), (enter up_to no _); try exact I; try exact taken;
      try (now destruct taken);
      destruct taken as (target & same & reached); exists target; auto. }
  assert (rejoined : forall target,
            comes_out stop match fork (Some target) with Joined both => enter stop target both | other => other end).
  { intros target. specialize (forked (Some target)). destruct (fork (Some target)); try exact forked.
    destruct forked as (same & [= <-] & reached). auto. }
  assert (sure : comes_out stop (enter stop (if truthy u then yes else no) st))
    by (apply entered; now exists (with_event D n), j).
  destruct (routed (note_at b)) as [|chosen| |] eqn:way;
    try (destruct open; try apply forked; try apply rejoined; now rewrite <- meant).
  replace chosen with (truthy u); [exact sure|]. unfold u, value_in.
  rewrite <- (same_branches t n condition yes no) by now rewrite (proj1 (proj2 there)).
  assert (claim : holds M (env_at t n) (if chosen then condition else Not condition)).
  { apply (own_claim _ there). unfold claims_of. rewrite way. apply in_map, in_or_app. right. apply in_eq. }
  destruct chosen; [now apply holds_truthy|]. rewrite holds_Not, holds_truthy in claim. now apply not_true_is_false.
Qed.

Lemma listing_at (target : nat) :
  nth target program Jam = Jam \/ nth target program Jam = listing_of (block_at k target).
Proof. unfold listings, block_at. revert target.
induction (blocks k) as [|b rest IH]; intros [|target]; cbn [map nth]; auto. Qed.

Lemma over_sound {b : block} {st : strand} : gets_at b st -> passes_on (unshown note_at) (past_shows net) b -> all_fine.
Proof.
  intros (D & n & there) [none later]%passes_here i. pose proof (unshown_fine there none) as fine.
  destruct there as ((_ & _ & [[[l happens] _] _ earlier]) & now & _).
  destruct (lt_eq_lt_dec i n) as [[before| ->]|after]; auto. intros m also running s.
  pose proof (stays_in shows_end happens ltac:(now rewrite now) also after running) as clear. unfold unshown in clear.
  now destruct shown.
Qed.

Theorem run_sound (fuel : nat) :
  forall stop b st, gets_at b st ->
    comes_out stop (Network.run k net program class inputs memory own fuel stop (listing_of b) st).
Proof.
  induction fuel as [|fuel IH]; [easy|]. intros stop [todo last] st reached. cbn [Network.run instructions ending].
  set (enter up_to target s := if stops_at up_to target then Joined s
                               else Network.run k net program class inputs memory own fuel up_to
                                 (nth target program Jam) s).
  assert (entered : forall up_to target s, gets_at (block_at k target) s -> comes_out up_to (enter up_to target s)).
  { intros up_to target s there. unfold enter. destruct stops_at eqn:stops.
    - destruct up_to; [|easy]. apply Nat.eqb_eq in stops as ->. now exists target.
    - destruct (listing_at target) as [-> | ->]; [now destruct fuel|now apply IH]. }
  set (b := Block todo last) in *.
  assert (listed k net note_at last todo = Jam \/
          passes_on (unshown note_at) (past_shows net) b /\ listed k net note_at last todo = Over \/
          (exists assigned target region, listed k net note_at last todo = Leap assigned target /\
             passes_on (idle net note_at assigned) (target :: region) b /\
             all_throughout k (idle net note_at assigned) (target :: region) region = true) \/
          feeds_once_here b /\ listed k net note_at last todo =
            match todo with
            | [] => Last (note_at b) last
            | i :: rest => Line (note_at b) (type_of k (hd 1%positive (targets i))) i (listed k net note_at last rest)
            end) as [->|[[clear ->]|[(assigned & target & region & -> & inside & closed)|[once ->]]]].
  { clear. subst b. unfold passes_on, feeds_once_here. cbn [instructions ending].
    destruct todo; cbn [listed]; (destruct (throughout (unshown note_at) _ _ _); [auto|]);
      (destruct (is_choosing net &&& _) eqn:once; [auto|]); do 1 (destruct routed);
      try (do 3 right; split; [|reflexivity]; intros choosing fed; rewrite choosing, fed in once;
        now apply negb_false_iff);
      (match goal with |- context [if ?test then Leap _ _ else Jam] => destruct test eqn:checks end; [|auto]);
      apply both_true in checks; do 2 right; left; do 3 eexists; (split; [reflexivity|exact checks]). }
  { exact I. }
  { exact (over_sound reached clear). }
  { destruct reached as (D & n & steady & now & [known unknown]%(forget_sound assigned)).
    apply entered, (leap_sound closed unknown b inside). exists D, n. unfold is_at, view. now rewrite forget_keeps. }
  destruct reached as (D & n & there%(fun at_b => feeding_sound at_b once)).
  set (s := feeding _ _ _ _ _ _) in *. pose proof (shown_sound there) as fine.
  destruct todo as [|i rest]; fold s; (destruct forallb; [specialize (fine eq_refl)|exact I]).
  { pose proof (terminator_runs there fine) as ran.
    destruct last; try exact ran; [|now apply (branch_sound (D := D) (n := n))].
    destruct ran as (j & _ & next). apply entered. now exists (with_event D n), j. }
  pose proof (fun next => act_sound (next := next) there once fine) as acted. fold b in acted.
  destruct i as [| | | | | | | | |x name kind mask v source];
    try (destruct act; [now apply (IH stop (Block rest last)), acted|exact I]).
  clear acted. destruct group_in as [g|] eqn:grouped; [|exact I]. pose proof there as (steady & now & known).
  destruct (instruction_runs (proj2 (proj2 steady)) now) as (_ & arrives & waiting).
  set (m := meeting_in _ _ _ _ _ _) in *.
  assert (group_of m = g /\ shuffles_lanes m) as [its_group lanes].
  { destruct (not_waiting arrives I) as [running _]. pose proof arrives as [reply steps%event_steps].
    apply (step_not_waiting _ _ _ _ _ _ _ _ running) in steps as (_ & _ & from & masked & _).
    unfold group_in, shuffles_lanes, well_masked in *. destruct mask as [lanes|]; [|now injection grouped as <-].
    pose proof (proj1 (token_in_sound lanes known)) as meant. cbn [option_map m meeting_in group_of] in *.
    destruct token_in as [|[|p|]| | | | | |]; try discriminate. injection grouped as <-. rewrite meant. split; [easy|].
    now exists (Zpos p); rewrite ?meant. }
  destruct (poised_quietly steady arrives) as (j & _ & same & grown & valid & still); try easy.
  rewrite its_group in still.
  exists (with_event D n). do 2 (split; [assumption|]).
  exists j, (Block rest last), (values (state_at t n)), m, (value_in L t (values (state_at t n)) source).
  cbn [waits_in parked resumed answer_type answer_local source_lane sent]. rewrite same, waiting. do 5 (split; [easy|]).
  split.
  { intros lane. unfold lane_in. pose proof (proj1 (token_in_sound source known)).
    destruct kind, token_in; now intros [= <-]. }
  do 2 (split; [easy|]). eexists n, _. split; [now right|]. split; [exact arrives|]. split; [apply steady|].
  exact (passed_sound v there once).
Qed.
End Thread.
End Strands.
